"""What [options.served] holds."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from fairaudit import InputError, Options, spelling
from fairaudit.errors import did_you_mean

#: Those that mean nothing to a model in a folder.
FOR_SERVERS = ("batch_size", "concurrency", "timeout", "retries")


class ServedOptions(Options):
    """How an MLflow model or a served one is asked.

    Attributes:
        output: Which value to audit, where the model gives several for each row.
        text: The features that the model takes as text, though they may look like numbers.
        batch_size: The most rows in one request.
        concurrency: The most requests at once.
        timeout: The seconds for which a server may be silent.
        retries: How many more times a request is tried.
    """

    section = "served"
    output: Annotated[str, BeforeValidator(str)] | None = None
    text: Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)] = ()
    batch_size: int = Field(500, ge=1)
    concurrency: int = Field(4, ge=1, le=64)
    timeout: float = Field(60, gt=0, le=86_400)
    retries: int = Field(5, ge=0, le=100)

    def text_among(self, features: Sequence[str]) -> list[str]:
        """The `text` features, spelt as `features` spells them."""
        found = []
        for name in self.text:
            if (feature := spelling.find(name, features)) is None:
                raise InputError(f"served.text names '{name}', which is not a feature. {did_you_mean(name, features)}")
            found.append(feature)
        return found
