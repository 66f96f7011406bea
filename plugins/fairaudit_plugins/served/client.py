"""Posting JSON to one address, with retries, a bound on concurrency, and progress. It knows no model's protocol."""

import json
import random
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any, TypeVar

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, NewConnectionError, ReadTimeoutError, SSLError
from urllib3.util import Url

from fairaudit import InputError
from fairaudit_plugins.served.access import TOKEN, authorization, token, without_token
from fairaudit_plugins.served.options import ServedOptions

Batch = TypeVar("Batch", bound=Sized)
Answer = TypeVar("Answer")

#: Seconds. The back-off doubles from the first wait up to the longest, which also caps a server's Retry-After.
FIRST_WAIT, LONGEST_WAIT = 0.5, 120.0
TEMPORARY = frozenset([408, 429, 500, 502, 503, 504])
REMEDIES = {
    **dict.fromkeys(range(300, 400), "Redirects are not followed, so give the model's final address."),
    **dict.fromkeys([400, 422], "Check that --features names the columns that it takes, and their values."),
    **dict.fromkeys([401, 403], f"Put a token that it accepts in the environment variable {TOKEN}."),
    **dict.fromkeys([404, 405], "Check the address."),
    413: "Send fewer rows at a time, with --set served.batch_size=N.",
    429: "Send fewer requests at once, with --set served.concurrency=1, or raise served.retries.",
}
_COUNTING = Lock()


@dataclass(kw_only=True, eq=False)
class Client:
    """A pool for one host takes no proxy from the environment and reads no .netrc, so nothing goes elsewhere."""

    address: Url
    options: ServedOptions
    progress: Callable[..., None]
    #: The HTTP requests made, retries included.
    requests: int = 0

    def __post_init__(self) -> None:
        authorization(self.address)

    def ask(
        self, batches: Sequence[Batch], write: Callable[[Batch], Any], read: Callable[[Batch, Any], Answer]
    ) -> list[Answer]:
        """Post what `write` makes of each batch, and give what `read` makes of its reply, in the batches' order."""
        waiting, finished = SimpleQueue[int](), SimpleQueue[tuple[int, Answer] | BaseException]()
        for position in range(len(batches)):
            waiting.put(position)
        stop, workers = Event(), min(self.options.concurrency, len(batches))
        pool = urllib3.connection_from_url(self.address.url, maxsize=workers, timeout=self.options.timeout)

        def work() -> None:
            try:
                while not stop.is_set():
                    batch = batches[position := waiting.get_nowait()]
                    finished.put((position, read(batch, self._post(pool, write(batch), stop))))
            except Empty:
                pass
            except BaseException as error:
                finished.put(error)
                stop.set()

        answers: dict[int, Answer] = {}
        done, total = 0, sum(map(len, batches))
        try:
            # Python waits at exit for an executor's threads, so a silent server would hold up Ctrl-C.
            for _ in range(workers):
                Thread(target=work, daemon=True).start()
            self.progress("Asking the model", done, total)
            while len(answers) < len(batches):
                if isinstance(outcome := _next(finished), BaseException):
                    raise outcome
                position, answers[position] = outcome
                done += len(batches[position])
                self.progress("Asking the model", done, total)
        finally:
            stop.set()
            pool.close()
        return [answers[position] for position in range(len(batches))]

    def _post(self, pool: urllib3.HTTPConnectionPool, content: Any, stop: Event) -> Any:
        """urllib3's own retries sleep where they cannot be stopped, and log errors that may quote the token."""
        body = json.dumps(content, allow_nan=False, separators=(",", ":")).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json", **authorization(self.address)}
        for tries in range(1, self.options.retries + 2):
            with _COUNTING:
                self.requests += 1
            wait = FIRST_WAIT * 2 ** (tries - 1) * random.uniform(1, 1.25)
            try:
                reply = pool.urlopen("POST", self.address.request_uri, body, headers, retries=False, redirect=False)
            except HTTPError as error:
                problem, may_pass = self._failure(error), not isinstance(error, SSLError)
            else:
                if reply.status == 200:
                    return self._parsed(reply.data)
                problem, may_pass = _refusal(reply), reply.status in TEMPORARY
                wait = max(wait, _retry_after(reply))
            if not may_pass or tries > self.options.retries or stop.wait(min(wait, LONGEST_WAIT)):
                break
        tried = f", tried {tries} times," if tries > 1 else ""
        raise InputError(f"the model at {self.address}{tried} {problem}")

    def _parsed(self, data: bytes) -> Any:
        try:
            content = json.loads(data)
        except ValueError:
            problem = f"did not answer in JSON ({_excerpt(data.decode(errors='replace')) or 'the reply is empty'})"
        else:
            if not token() or json.dumps(token())[1:-1] not in json.dumps(content):
                return content
            problem = f"repeats {TOKEN} in its reply, from where it could reach the report"
        raise InputError(f"the model at {self.address} {problem}. Check the address.")

    def _failure(self, error: HTTPError) -> str:
        if isinstance(error, ReadTimeoutError):
            return f"gave no answer in {self.options.timeout:g} s. Raise served.timeout, or lower served.batch_size."
        cause = _excerpt(str(error.__cause__ if isinstance(error, NewConnectionError) else error))
        if isinstance(error, SSLError):
            return (
                f"could not be reached securely ({cause}). Check that it speaks https. If your own authority signed "
                "its certificate, name that authority's file in SSL_CERT_FILE."
            )
        return f"could not be reached, or broke off ({cause}). Check the address, and that the server is running."


def _next(queue: SimpleQueue[Answer]) -> Answer:
    """On Windows, Ctrl-C cannot interrupt a wait that has no timeout."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=0.2)


def _retry_after(reply: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(reply) or 0
    except InvalidHeader:
        return 0


def _refusal(reply: urllib3.BaseHTTPResponse) -> str:
    text = reply.data.decode(errors="replace")
    with suppress(ValueError, LookupError, TypeError):
        text = str(json.loads(text)["message"])
    said = f" ({_excerpt(text)})" if text.strip() else ""
    return f"answered with status {reply.status}{said}. " + REMEDIES.get(reply.status, "See the server's log.")


def _excerpt(text: str) -> str:
    """The end is kept, since that is where a long message gives its cause."""
    line = " ".join("".join(sign if sign.isprintable() else " " for sign in without_token(text)).split())
    return line if len(line) <= 300 else f"{line[:60]} ... {line[-240:]}"
