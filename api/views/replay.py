"""A replay: long work, like the other questions."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from api.access import caller
from api.bodies import UNNAMED, check_length, is_multipart
from api.views.base import ClusterView
from api.views.questions import ACCEPTED, CHANGE, Question, change_asked, policy_asked
from api.views.usage import PERIOD, checked
from clusters.history.periods import PeriodForm
from clusters.work.questions import start_replay
from clusters.work.replays import File, ReplayQuestion
from manifests.files.jobs_csv import MAX_CSV_BYTES

_PARTS = ("jobs", "policy", "change")


class ReplayJobs(Question, ClusterView):
    @extend_schema(
        request={
            "text/csv": {"type": "string"},
            "multipart/form-data": {
                "type": "object",
                "properties": {name: {"type": "string", "format": "binary"} for name in _PARTS},
            },
        },
        responses=ACCEPTED,
        parameters=[
            *PERIOD,
            OpenApiParameter("merge", bool, description="Lay `policy` over the saved one."),
            *CHANGE,
        ],
    )
    def post(self, request: Request, cluster: str) -> Response:
        """Run the CSV `jobs`, or else a period of the job log, with and without a change."""
        files = _files(request)
        start, end = checked(PeriodForm(request.query_params)).period
        if files["jobs"] and (start or end):
            raise ParseError("Give a CSV of jobs or a period of the log, not both.")
        policy = next(iter(files["policy"]), None)
        question = ReplayQuestion(
            csv=next(iter(files["jobs"]), None),
            start=start,
            end=end,
            after=policy_asked(request, self.cluster, *policy) if policy else None,
            change=change_asked(request, files["change"]),
        )
        return self.accepted(start_replay(self.cluster, caller(request), question))


def _files(request: Request) -> dict[str, list[File]]:
    """A body that is not multipart is the CSV."""
    check_length(request, MAX_CSV_BYTES)
    files: dict[str, list[File]] = {name: [] for name in _PARTS}
    if not is_multipart(request):
        return files | {"jobs": [(UNNAMED, request.stream.read())] if request.stream else []}
    if stray := [*request.POST, *(name for name in request.FILES if name not in _PARTS)]:
        raise ParseError(f"The part {stray[0]!r} is not one of the files {', '.join(_PARTS)}.")
    for name, uploads in request.FILES.lists():
        if name != "change" and len(uploads) > 1:
            raise ParseError(f"Send one file as {name}.")
        files[name] = [(str(upload.name), upload.read()) for upload in uploads]
    return files
