"""Responses that suit both htmx and a plain form."""

from urllib.parse import quote, unquote

from flask import after_this_request, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from hatl.project import Reply

NOTICE_COOKIE = "hatl_notice"


def from_htmx() -> bool:
    return "HX-Request" in request.headers


def go_to(url: str, notice: str = "") -> Response:
    """Send the browser to a page, which shows the notice once."""
    response = Response(headers={"HX-Redirect": url}) if from_htmx() else redirect(url, 303)
    if notice:
        set_cookie(response, NOTICE_COOKIE, quote(notice[:300], errors="replace"), 30)
    return response


def go_back(notice: str = "") -> Response:
    """To the page that held the form."""
    referrer = request.referrer or ""
    return go_to(referrer if referrer.startswith(request.url_root) else url_for("projects.listing"), notice)


def replied(reply: Reply) -> ResponseReturnValue:
    """After a reply to an item in a list."""
    return render_template("_replied.html", reply=reply) if from_htmx() else go_back("Saved.")


def take_notice() -> str:
    if notice := request.cookies.get(NOTICE_COOKIE, ""):

        @after_this_request
        def forget(response: Response) -> Response:
            set_cookie(response, NOTICE_COOKIE, "", 0)
            return response

    return unquote(notice)


def set_cookie(response: Response, name: str, value: str, seconds: int) -> None:
    path = request.script_root or "/"
    response.set_cookie(name, value, seconds, path=path, secure=request.is_secure, httponly=True, samesite="Lax")
