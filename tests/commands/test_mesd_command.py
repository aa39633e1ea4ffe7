import json

import pytest


def test_json_holds_the_working_point_and_warnings_go_to_stderr(cli):
    result = cli("mesd", "--tau", "0.5,1", "--p", "0.4,0.8", "--json")
    found = json.loads(result.stdout)
    assert found["mesd"] == pytest.approx(4.081101)
    assert (found["n_states"], found["tau_opt"], found["p_opt"]) == (5, 1, 0.8)
    assert "1 of 2 accuracies" in result.stderr
    assert "end of the curve" in result.stderr


def test_an_optimum_inside_the_curve_is_printed_without_warning(cli):
    result = cli("mesd", "--tau", "1,5,10,20,30,60", "--p", ".53,.61,.69,.76,.84,.9")
    assert result.stdout.startswith("MESD 49.53 s, with 5 gain states")
    assert result.stderr == ""


@pytest.mark.parametrize(("p", "cause"), [("58,67", "fraction"), ("0.6,x", "--p")])
def test_bad_accuracies_are_refused(refused, p, cause):
    assert cause in refused("mesd", "--tau", "1,5", "--p", p)
