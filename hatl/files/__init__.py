"""Reading the files that people bring, and writing their own file back."""

from hatl.files.fields import content_key, to_fields
from hatl.files.formats import read_table
from hatl.files.items import Cell, Column, Items, Table, cell_text
from hatl.files.labels import class_key
from hatl.files.media import for_browser, media_type
from hatl.files.names import free_names
from hatl.files.options import ReadOptions
from hatl.files.reading import read_items
from hatl.files.roles import find_column
from hatl.files.writing import EXPORT_ENDINGS, Written, write_table

__all__ = [
    "EXPORT_ENDINGS",
    "Cell",
    "Column",
    "Items",
    "ReadOptions",
    "Table",
    "Written",
    "cell_text",
    "class_key",
    "content_key",
    "find_column",
    "for_browser",
    "free_names",
    "media_type",
    "read_items",
    "read_table",
    "to_fields",
    "write_table",
]
