import pickle

import numpy as np
import pytest

from psartm import ARTM, LDA, LSA, InputError, LabeledLDA

TEXTS = ["cat dog pet", "tax law court", "the cat of New York", "Éclair law e-mail 12 x"] * 5
NEW = ["", "cat", "Dog dog, CAT! zebra", "the zebra", "new york éclair tax " * 40, "\0 law\n"]


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.parametrize(
    "model",
    [
        ARTM(3, passes=3),
        ARTM(3, passes=3, e_step="sparse"),
        ARTM(3, passes=3, input_options={"word_order": True}),
        ARTM(3, passes=3, tokenizer=str.split),
        LDA(3, passes=3),
        LSA(2),
        LabeledLDA(passes=3),
    ],
)
def test_one_text_gets_the_same_bits_as_in_a_stream_of_texts(model):
    model.fit(TEXTS, list("abab") * 5)
    thetas, flags = model.infer(iter(NEW))

    for d, text in enumerate(NEW):
        own = model.infer([text])
        np.testing.assert_array_equal(own.values, thetas[[d]], strict=True)
        assert list(own.flags) == [flags[d]]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(NEW), thetas)


def test_what_is_kept_between_calls_follows_the_model_and_its_parameters():
    model = LabeledLDA(passes=3).fit(TEXTS, list("abab") * 5)
    first = model.transform(["cat cat dog york law"])

    assert not np.array_equal(
        model.set_params(prediction="own_counts", samples=1).transform(["cat cat dog york law"]),
        first,
    )
    assert model.partial_fit(["zebra"], ["c"]).transform(["zebra"]).argmax() == 2
    with pytest.raises(InputError, match="must give a list"):
        model.set_params(tokenizer=len).transform(["cat"])
