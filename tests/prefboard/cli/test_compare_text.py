from tests.support.small_suites import SMALL_SUITE


def test_the_text_of_compare_names_the_control_that_fell_beside_the_gain(cli, filled):
    arguments = "compare", "acme/owl-7b", "keep-stated", "--suite", SMALL_SUITE
    result, text = cli(filled.settings, *arguments, "--json").value, cli(filled.settings, *arguments).out
    fall = -100 * result["metrics"]["T5"]["delta"]
    assert result["delta"] > 0 and fall > 10
    assert text.startswith("acme/owl-7b is ahead") and f"T5: A is {fall:.1f} points below B" in text
    assert all(line in text for line in result["large_changes"]) and "T0:" not in text
