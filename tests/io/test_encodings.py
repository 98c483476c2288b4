import polars as pl
import pytest

import weakspot

CITIES = {
    "cp1252": ["Genève", "Besançon", "München", "Málaga"],
    "cp1251": ["Москва", "Казань", "Самара", "Пермь"],
    "cp932": ["東京", "大阪", "さいたま", "名古屋"],
    "gb18030": ["北京", "上海", "深圳", "广州"],
}


def cities_read(path, cities, saved_as, **options):
    table = pl.DataFrame({"city": cities * 10, "loss": [0, 1] * (5 * len(cities))})
    path.write_bytes(table.write_csv().encode(saved_as))
    report = weakspot.groups(path, loss="loss", by="city", **options)
    return {one.key["city"] for one in report.groups}, [n for n in report.notes if "UTF-8" in n]


@pytest.mark.parametrize("own", CITIES)
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_legacy_encoding_is_read_and_the_guess_is_noted(tmp_path, own, engine):
    found, [note] = cities_read(tmp_path / "t.csv", CITIES[own], own, engine=engine)
    assert found == set(CITIES[own])
    assert own in note


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("cities", [*CITIES.values(), ["½ ≤ x²", "§4"], ["✓", "✗"], ["°C", "µg"]])
def test_unicode_is_never_taken_for_another_encoding(tmp_path, cities, saved_as):
    assert cities_read(tmp_path / "t.csv", cities, saved_as) == (set(cities), [])


@pytest.mark.parametrize("name", ["cp1250", "Windows-1250", "latin2"])
def test_encoding_overrules_the_guess(tmp_path, name):
    cities = ["Łódź", "Gdańsk"]
    assert cities_read(tmp_path / "t.csv", cities, name, encoding=name) == (set(cities), [])


@pytest.mark.parametrize(
    ("name", "message"), [("utf-8", "not text in utf-8"), ("klingon", "Use one such as")]
)
def test_a_wrong_encoding_is_refused(tmp_path, name, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        cities_read(tmp_path / "t.csv", CITIES["cp1252"], "cp1252", encoding=name)


def test_saved_claims_keep_the_encoding_and_may_be_saved_in_any(tmp_path, cli):
    cities_read(tmp_path / "t.csv", ["Łódź", "Gdańsk"], "cp1250")
    options = ("--loss", "loss", "--encoding", "cp1250", "--min-size", 5)
    assert cli("audit", "t.csv", *options, "--save-claims", "c.toml").exit_code == 0
    (tmp_path / "c.toml").write_text((tmp_path / "c.toml").read_text(), "utf-16")
    claims = weakspot.check(tmp_path / "t.csv", claims=tmp_path / "c.toml").claims
    [claim] = [one for one in claims if one.where is not None]
    assert (str(claim.where), claim.n) == ("city = 'Gdańsk'", 10)
