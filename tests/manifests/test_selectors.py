import pytest

from engine.model.selectors import selector_text
from manifests.files.selectors import parse_selector


@pytest.mark.parametrize("text", ["rank>1", "rank<8,pool=a", "!spot,gpu", "a!=b,zone notin (a,b)"])
def test_a_selector_is_written_as_kubectl_takes_it(text):
    assert selector_text(parse_selector(text)) == text
