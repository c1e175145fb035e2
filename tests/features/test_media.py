import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.datasets import load_digits

from hatl.errors import HatlError
from hatl.features import audio, images, plan, planning
from hatl.fields import Field


@pytest.fixture
def grey():
    """A black L on white."""
    pixels = np.full((40, 30), 255, "u1")
    pixels[5:35, 5:10] = pixels[30:35, 5:25] = 0
    return pixels


def test_a_picture_has_the_same_features_however_it_was_saved(grey, image_file):
    picture, sideways = Image.fromarray(grey), Image.Exif()
    sideways[0x0112] = 6
    on_nothing = Image.new("RGBA", picture.size)
    on_nothing.putalpha(ImageOps.invert(picture))
    saved = [
        image_file(picture),
        *(image_file(picture.convert(mode), "TIFF") for mode in ("1", "P", "RGB", "CMYK", "F")),
        image_file(grey.astype("u2") * 16 + 300),
        image_file(on_nothing),
        image_file(picture.rotate(90, expand=True), exif=sideways),
        image_file(ImageOps.expand(picture, 20, 255)),
    ]
    X = images.classic_features(saved)
    assert X.shape[1] == images.WIDTH
    np.testing.assert_allclose(X, X[[0] * len(X)], atol=1e-5)
    assert np.linalg.norm(images.classic_features([image_file(picture.rotate(180))]) - X[0]) > 0.5


def test_small_digits_match_larger_ones_with_a_margin_and_need_no_model(featurise, nearest, image_file):
    digits = load_digits()
    pictures = [Image.fromarray((pixels * 15).astype("u1")) for pixels in digits.images[:600]]
    larger = [ImageOps.expand(picture.resize((20, 20)), 4) for picture in pictures[300:]]
    featuriser, X = featurise(Field("image", "image", list(map(image_file, pictures[:300] + larger))), encoder=None)
    assert not featuriser.recipe.slow
    assert np.mean(digits.target[300:][nearest(X[:300], X[300:])] == digits.target[:300]) > 0.85


def test_colour_counts(featurise, nearest, image_file):
    colours = [(250, 0, 0), (230, 20, 20), (0, 0, 250), (20, 20, 230)]
    _, X = featurise(Field("image", "image", [image_file(Image.new("RGB", (9, 9), colour)) for colour in colours]))
    assert list(nearest(X)) == [1, 0, 3, 2]


def test_a_picture_one_pixel_high_is_read(image_file):
    assert np.isfinite(images.classic_features([image_file(np.arange(3000).astype("u1")[None])])).all()


def test_photographs_get_the_pretrained_model(image_file, tiny_dino, monkeypatch):
    monkeypatch.setitem(planning.DEFAULTS, "image", str(tiny_dino))
    field = Field("image", "image", [image_file(Image.new("RGB", (64, 48), "red"))])
    assert plan([field]).parts[0].encoder == str(tiny_dino)


def test_a_sound_is_recognised_at_any_rate_volume_and_number_of_channels(featurise, nearest, sound_file):
    glides = [(300, 1500), (1500, 300), (800, 800)]
    others = [{"rate": 8000}, {"rate": 44_100, "channels": 2, "form": "FLAC"}, {"volume": 0.02}, {"seconds": 1}]
    files = [sound_file(*glide, **how) for how in [{}, *others] for glide in glides]
    _, X = featurise(Field("audio", "audio", files))
    assert list(nearest(X[3:], X[:3])) == [0, 1, 2] * len(others)


def test_a_long_recording_is_heard_to_its_end(sound_file):
    samples = audio.open_sound(sound_file(200, 1200, rate=4000, seconds=100))
    assert len(samples) == audio.MAX_SECONDS * audio.RATE
    assert np.abs(np.fft.rfft(samples[-audio.RATE :])).argmax() == pytest.approx(1195, abs=10)


def test_silence_and_a_click_have_finite_features(sound_file):
    X = audio.classic_features([sound_file(0, 0), sound_file(500, 500, seconds=0.0001)])
    assert X.shape == (2, audio.WIDTH) and np.isfinite(X).all()


def test_a_tone_peaks_in_its_mel_band(sound_file):
    levels = audio.log_mel(audio.open_sound(sound_file(1000, 1000)), 80, 8)
    # 1 kHz is 15 mel, and the centres of 80 bands lie 45.25 / 81 mel apart.
    assert len(levels) == 50 and levels[25].argmax() == round(15 * 81 / 45.25) - 1


@pytest.mark.parametrize("kind", ["image", "audio"])
def test_a_damaged_file_is_refused(kind, featurise):
    with pytest.raises(HatlError, match="cannot be decoded"):
        featurise(Field("file", kind, [b"not media"]))
