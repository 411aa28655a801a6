"""Resolves hf://OWNER/MODEL[@REVISION][/FILE] to a file in the Hugging Face cache."""

import re
from urllib.parse import unquote

from caffe_nets.errors import UserError
from caffe_nets.log import log

HUB_PREFIX = "hf://"
_DEFAULT_FILE = "model.safetensors"
_MAX_TIMEOUT_SECONDS = 24 * 3600
_URL = re.compile(r"hf://([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(?:/(.+))?")


def parse_hub_url(url: str) -> tuple[str, str | None, str]:
    """Return the repository, the revision (None for the default branch) and the file name."""
    if not (match := _URL.fullmatch(url.rstrip("/"))):
        raise UserError(f"{url} is not of the form hf://OWNER/MODEL[@REVISION][/FILE].")
    repository, revision, filename = match.groups()
    return repository, revision and unquote(revision), filename or _DEFAULT_FILE


def _describe_failure(error: BaseException, repository: str, revision: str | None, filename: str) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return f"{repository} is gated. Accept its terms on the hub, and set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"the repository {repository} does not exist, or is private and needs HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repository} has no revision '{revision}'"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{repository} has no file '{filename}'. Name the file as hf://{repository}/FILE"
    if isinstance(error, errors.LocalEntryNotFoundError):
        if constants.HF_HUB_OFFLINE:
            return "it is not in the cache, and HF_HUB_OFFLINE is set"
        error = error.__cause__ or error
    if isinstance(error, errors.HfHubHTTPError):
        return f"{constants.ENDPOINT} answered with HTTP status {error.response.status_code}"
    return f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')} (endpoint {constants.ENDPOINT})"


def download_file(url: str) -> str:
    """Return the local path of `url`. A cached file is used without a request."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # Proxies are configured with a huge timeout that means none, but the client's poll() overflows past 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    repository, revision, filename = parse_hub_url(url)
    try:
        if isinstance(cached := try_to_load_from_cache(repository, filename, revision=revision), str):
            return cached
        log.info(f"Downloading {url}")
        return hf_hub_download(repository, filename, revision=revision)
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise UserError(
            f"Cannot download {url}: {_describe_failure(error, repository, revision, filename)}. To work without the "
            f"hub, generate the net with --no-pretrained, or with --weights FILE for a copy of {filename}."
        ) from None
