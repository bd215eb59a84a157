from fractions import Fraction

import pytest

from engine.model.timed_jobs import MAX_JOBS, TimedJob
from manifests import InputError
from manifests.files.jobs_csv import read_jobs_csv, write_jobs_csv

HEADER = "name,namespace,queue,user,priority_class,submit_seconds,duration_seconds,pods,cpu,memory"
CLEAN = f"{HEADER},nvidia.com/gpu\ntrain,ml,research,Zoë,high,1.5,3600,2,0.5,64Gi,8\n"
JOB = TimedJob(
    name="train",
    namespace="ml",
    queue="research",
    user="Zoë",
    priority_class="high",
    submit_seconds=1.5,
    duration_seconds=3600,
    pods=2,
    requests={"cpu": Fraction(1, 2), "memory": Fraction(64 * 2**30), "nvidia.com/gpu": Fraction(8)},
)
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(CLEAN.encode(), id="clean"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), id="Excel's CSV UTF-8"),
        pytest.param(CLEAN.replace(",", "\t").encode("utf-16"), id="Excel's Unicode text"),
        pytest.param(SEMICOLONS.replace(".5", ",5").encode(), id="decimal commas"),
        pytest.param(f"sep=;\n{SEMICOLONS}".encode(), id="a hint at the delimiter"),
        pytest.param(f"Last week,,\n\n{CLEAN},,,\n\n".encode(), id="a title and empty rows"),
        pytest.param(CLEAN.replace("\n", ",,\n").encode(), id="empty columns"),
        pytest.param(
            CLEAN.replace("gpu\n", "gpu,cost\n").replace("8\n", "8,12\n").encode(), id="more"
        ),
        pytest.param(f"{CLEAN}Total,,,,,1.5,3600,2,0.5,,8\n".encode(), id="a row of totals"),
        pytest.param(CLEAN.replace(",", " , ").encode(), id="blanks"),
        pytest.param(CLEAN.replace("3600", '"3,600"').encode(), id="thousands"),
        pytest.param(CLEAN.replace("3600,2", "3.6E+03,2.0").encode(), id="numbers as floats"),
        pytest.param(CLEAN.replace(HEADER, HEADER.replace("_", " ").title()).encode(), id="titles"),
    ],
)
def test_as_it_is_saved(data):
    assert read_jobs_csv(data) == (JOB,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no header"),
        (CLEAN.partition("\n")[0], "has a header and no jobs"),
        (CLEAN.replace("duration_seconds,", ""), "duration_seconds: the header lacks"),
        (CLEAN.replace("queue,", "qeue,"), "did you mean queue?"),
        (CLEAN.replace("nvidia.com/gpu", "gpus"), "gpus: write a resource's own name"),
        (CLEAN.replace("memory", "cpu"), "cpu: the header names this column twice"),
        (CLEAN.replace("3600", "1h"), "line 2: duration_seconds: '1h' is not a number"),
        (CLEAN.replace("3600", "-1"), "line 2: duration_seconds"),
        (CLEAN.replace("3600", "nan"), "line 2: duration_seconds"),
        (CLEAN.replace("3600", "1e30"), "above the limit"),
        (SEMICOLONS.replace("3600", "3.600"), "3.600 can be read in two ways"),
        (CLEAN.replace(",2,", ",0,"), "line 2: pods: must be a whole number"),
        (CLEAN.replace("64Gi", "64GB"), "line 2: memory: '64GB' is not a quantity"),
        (CLEAN.replace(",8\n", "\n"), "line 2: has 10 cells, and the header has 11"),
        (CLEAN + CLEAN, "line 4: name: ml/train is on line 2 too"),
        pytest.param(CLEAN + "x\n" * MAX_JOBS, "limit of 200,000 jobs", id="too many"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError) as caught:
        read_jobs_csv(text.encode(), "jobs.csv")

    assert str(caught.value).startswith("jobs.csv: ")
    assert message in str(caught.value)


@pytest.mark.parametrize("user", ["=1+1", "@here", "-x", "'=quoted", 'a,"b"\nc'])
def test_text_stays_text_in_a_spreadsheet_and_comes_back(user):
    jobs = (JOB, TimedJob(name="#2", user=user, submit_seconds=1_780_000_000, duration_seconds=0))

    written = write_jobs_csv(jobs)

    assert not any(f",{sign}" in written for sign in "=@+-")
    assert read_jobs_csv(written.encode()) == jobs
