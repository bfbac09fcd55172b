from harness.guides import assert_tutorial_trains


def test_the_tutorial_trains_a_model_in_pytorch(tmp_path):
    assert_tutorial_trains("PyTorch", tmp_path)
