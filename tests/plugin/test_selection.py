"""Which tests a command line gives."""

import pytest


def collected(project, arguments):
    result = project.run(f"--collect-only -q {arguments}")
    assert result.ret == 0
    return [line for line in result.outlines if "::" in line]


def ids(*names):
    return [f"npb::test_npb[{name}]" for name in names]


def test_unasked_the_plugin_is_inert(project):
    project.pytester.makepyfile(
        test_own="""
        import sys
        def test_nothing_heavy_is_loaded():
            assert not {"numpy", "cupy", "pytest_npb.plugin.activation"} & set(sys.modules)
        """
    )
    project.pytester.makeini("[pytest]\nnpb_class = B")
    result = project.run("-q", own_process=True)
    result.assert_outcomes(passed=1)
    assert "NAS" not in result.stdout.str()
    assert not (project.path / ".npb").exists()


def test_a_class_gives_eight_benchmarks_in_two_modes(project):
    benchmarks = ["bt", "sp", "lu", "mg", "cg", "ft", "is", "ep"]
    names = [f"{name}-A-{mode}" for name in benchmarks for mode in ("eager", "graph")]
    assert collected(project, "--npb-class=A") == ids(*names)


def test_lists_ignore_case_spaces_and_repeats(project):
    arguments = ["--npb-class", " s, W ,s", "--npb-bench=CG", "--npb-mode=Graph,"]
    result = project.pytester.runpytest("--collect-only", "-q", *arguments)
    assert result.outlines[:3] == [*ids("cg-S-graph", "cg-W-graph"), ""]


def test_a_projects_own_tests_run_only_when_their_path_is_given(project):
    project.pytester.makeini("[pytest]\npython_functions = check_*\ntestpaths = .")
    project.pytester.makepyfile(test_own="def check_it(): pass")
    options = "--npb-bench=ep --npb-mode=graph"
    assert collected(project, options) == ids("ep-A-graph")
    assert collected(project, f"{options} .") == [*ids("ep-A-graph"), "test_own.py::check_it"]
    assert collected(project, f"{options} . -m npb") == ids("ep-A-graph")


def test_keywords_select(project):
    assert collected(project, "--npb-bench=cg,mg -k mg-A-e") == ids("mg-A-eager")


@pytest.mark.parametrize("name", ["cg-B-graph", "ep-S-eager-gpu1"])
def test_a_pasted_id_needs_no_option(project, name):
    assert collected(project, f"npb::test_npb[{name}]") == ids(name)


def test_the_ini_file_gives_defaults_and_flags_override_them(project):
    project.pytester.makepyprojecttoml(
        '[tool.pytest.ini_options]\nnpb_class = "W"\nnpb_mode = "eager"'
    )
    assert collected(project, "--npb-bench=ep") == ids("ep-W-eager")
    assert collected(project, "--npb-bench=ep --npb-class=B") == ids("ep-B-eager")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--npb-class=Z", "--npb-class: expected some of S, W, A, B, C, D, E, not 'Z'"),
        ("--npb-class=", "--npb-class: expected some of S, W"),
        ("--npb-bench=cg,xx", "bt, sp, lu, mg, cg, ft, is, ep"),
        ("--npb-mode=lazy", "eager, graph"),
        ("--npb-device=0,emulated", "0 or 0,1, all, or emulated"),
        ("--npb-rounds=0", "from 1 to 100000"),
        ("--npb-warmup=-1", "from 0 to 100000"),
        ("--npb-vram=lots", "such as 3GiB"),
        ("--npb-timeout=0", "seconds above 0"),
        ("--npb-tolerance=0.05", "such as 5% or 2.5%"),
        ("--npb-store=", "expected a path"),
        ("-o npb_class=Q", "npb_class in -o: expected some of"),
        ("npb::test_npb[cg-Z-graph]", "there is no case 'cg-Z-graph'"),
        ("--npb-compare --npb-save-baseline", "exclude each other"),
        ("--npb-compare --benchmark-disable", "need timings"),
        ("--npb-save-baseline --benchmark-skip", "need timings"),
    ],
)
def test_a_bad_option_is_a_usage_error(project, argument, message):
    result = project.run(f"--npb {argument}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_help_lists_the_options(project):
    project.run("--help").stdout.fnmatch_lines(["*--npb-class=LIST*", "*npb_tolerance (linelist)*"])


@pytest.mark.usefixtures("no_card")
class TestChoosingForTheUser:
    ONE = "--npb --npb-bench=ep --npb-mode=graph"

    def test_without_a_card_it_emulates_class_s_and_says_so(self, project):
        result = project.run(f"{self.ONE} -q")
        result.assert_outcomes(passed=1)
        result.stdout.fnmatch_lines(["ep-S *", "EMULATED ON THE CPU*"])

    def test_not_in_ci(self, project, monkeypatch):
        monkeypatch.setenv("CI", "true")
        assert collected(project, self.ONE) == ids("ep-A-graph")

    @pytest.mark.parametrize(
        "option", ["--npb-compare", "--npb-save-baseline", "--npb-baseline=b.json", "--npb-class=A"]
    )
    def test_not_when_more_was_asked(self, project, option):
        assert collected(project, f"{self.ONE} {option}") == ids("ep-A-graph")

    def test_not_for_a_card_whose_driver_is_broken(self, project, monkeypatch):
        monkeypatch.setattr("npb_kernels.devices.cuda.installation.has_nvidia_card", lambda: True)
        assert collected(project, self.ONE) == ids("ep-A-graph")


def test_last_failed_reruns_npb_and_own_failures_together(project, box):
    project.pytester.makepyfile(test_own="def test_bad(): assert 0\ndef test_good(): pass")
    box.set(faults={"cg-graph": "illegal address"})
    project.run("--npb-bench=cg .").assert_outcomes(passed=2, failed=2)
    project.run("--npb-bench=cg . --lf").assert_outcomes(failed=2)
    assert set(project.failures) == {"test_npb[cg-A-graph]", "test_bad"}


def test_exit_first_stops_and_marks_the_run_incomplete(project, box):
    box.set(faults={"cg-eager": "illegal address"})
    project.run("--npb-bench=cg -x").assert_outcomes(failed=1)
    assert not project.last_run.complete
