"""The HTML page as a tagged PDF."""

import contextlib
import io

from fairaudit.errors import PdfUnavailable

INSTALL = """\
  Debian, Ubuntu:  sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
  macOS:           brew install pango
  conda, Windows:  conda install -c conda-forge pango"""


def render_pdf(html: str) -> bytes:
    try:
        # Without Pango, WeasyPrint prints its own advice before it raises.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except (ImportError, OSError) as error:
        raise PdfUnavailable(
            f"the PDF needs the Pango library, which could not be loaded. Install it:\n{INSTALL}"
        ) from error
    # By default WeasyPrint would fetch any URL, and attach local files.
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    return bytes(weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf(pdf_variant="pdf/ua-1"))
