"""A loopback mock of the archive and gov.za, as docs/corpus.md describes them."""

import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

from sona_assets_tests.helpers import synthetic_corpus

OLD_MARKUP = """<html><head><title>{title} | Government</title></head><body>
<h1 id="page-title" class="title">{title}</h1>
<span class="date-display-single">9 Feb {year}</span><div class="field-type-text-with-summary">
<ul><li><a href="/af">Afrikaans</a></li><li><a href="/zu">isiZulu</a></li></ul>{body}</div></body></html>"""
NEW_MARKUP = """<html><body>
<aside><div class="field--name-body"><p>Renew your licence online today.</p></div></aside>
<main><h1 class="page-title">{title}</h1><article class="node"><time datetime="{year}-02-09T17:00:00Z">9 Feb
{year}</time><div class="field--name-body">{body}<p>#GovZAUpdates</p></div></article></main></body></html>"""
UNKNOWN_MARKUP = """<html><head><title>{title}</title></head><body><nav><a href="/">Home</a></nav>
<div class="x1"><time>9 February {year}</time><section class="story">{body}</section></div></body></html>"""


def render_speech_page(markup, speaker, year, title=None, lines=None):
    lines = lines or synthetic_corpus.make_body(speaker, year, count=110)
    body = f"<p>{'<br>'.join(map(escape, lines[:2]))}</p>" + "".join(f"<p>{escape(x)}</p>" for x in lines[2:])
    return markup.format(title=title or synthetic_corpus.make_title(speaker, year), year=year, body=body)


def render_listing(links):
    items = "".join(f'<li><a href="{path}">{label}</a></li>' for path, label in links.items())
    return f"<html><body><main><ul><li>Addresses<ul>{items}</ul></li></ul></main></body></html>"


class MockSite(ThreadingHTTPServer):
    """A mock HTTP server.

    `pages[path]` is a body, a tuple of status, headers and body, or a list of those to return in order.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests, self.posts = {}, [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def get_statuses(self, path):
        return [status for requested_path, status, _ in self.requests if requested_path == path]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        response = self.server.pages.get(self.path, (404, {}, ""))
        if isinstance(response, list):
            response = response.pop(0) if len(response) > 1 else response[0]
        status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
        body = body.encode() if isinstance(body, str) else body
        etag = f'"{crc32(body)}"'
        if status == 200 and self.headers["If-None-Match"] == etag:
            status, body = 304, b""
        self.server.requests.append((self.path, status, self.headers))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body), "ETag": etag} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.server.posts.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def log_message(self, *_):
        pass
