import io
import zipfile

import numpy as np
import pytest
import soundfile
from PIL import Image

from hatl import HatlError
from hatl.files import ReadOptions, read_items, to_fields


@pytest.fixture
def save(tmp_path):
    """Write a file, or for a dict of files a folder or a zip, and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, dict):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif name.endswith(".zip"):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, data in content.items():
                    archive.writestr(member, data)
        else:
            for member, data in content.items():
                save(f"{name}/{member}", data)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, name="items.csv", as_source=False, like=None, classes=(), **options):
        like = like and like.columns
        return read_items(save(name, content), ReadOptions(**options), as_source=as_source, like=like, classes=classes)

    return read


@pytest.fixture
def refusal(read):
    """The one-line message that a file is refused with."""

    def refusal(*arguments, **options):
        with pytest.raises(HatlError) as caught:
            read(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def features():
    """Each field's values by its name, with None for NaN."""

    def features(items, like=None):
        fields = to_fields(items.columns, items.rows, items.attachments, (like or items).columns)
        plain = {f.name: f.values.tolist() if isinstance(f.values, np.ndarray) else list(f.values) for f in fields}
        return {name: [value if value == value else None for value in values] for name, values in plain.items()}

    return features


@pytest.fixture
def picture():
    def picture(colour="red", format="PNG", size=(4, 3)):
        file = io.BytesIO()
        Image.new("RGB", size, colour).save(file, format)
        return file.getvalue()

    return picture


@pytest.fixture
def sound():
    def sound(format="WAV", subtype=None):
        file = io.BytesIO()
        soundfile.write(file, np.sin(np.arange(800) / 5) / 2, 8000, format=format, subtype=subtype)
        return file.getvalue()

    return sound
