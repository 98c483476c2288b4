"""Plots of calibration, of residuals by prediction, and of cost by threshold."""

from weakspot.records.base import Measure
from weakspot.records.scorecard import CostByThreshold, PredictionBand, ScorecardDetails
from weakspot.report.numbers import RATES, Units
from weakspot.report.xy_plot import Marker, Point, Series, XYPlot
from weakspot.wording import counted, interval_name, plain_number

AMOUNTS = Units(Measure(is_rate=False, higher_is_better=False))


def band_plot(details: ScorecardDetails, alpha: float) -> XYPlot:
    bands = details.bands
    whiskers = (
        f"Each dot is a range of predictions. Its bar is a {interval_name(alpha)}, widened to "
        "allow for comparing several."
    )
    if details.output == "number":
        return _residual_plot(bands, whiskers)
    observed = Series("Observed", [_point(band, 0.0) for band in bands])
    share = f"Share labelled “{details.base_class}”"
    if details.output == "score":
        return XYPlot(
            title="Outcome by score",
            show=RATES.value,
            show_tick=RATES.tick,
            series=[observed],
            x_label="Score",
            y_label=share,
            y_reach=[0],
            caption=whiskers,
        )
    diagonal = [Point(band.predicted, band.predicted) for band in (bands[0], bands[-1])]
    is_of_one = details.output == "probability"
    return XYPlot(
        title="Calibration",
        show=RATES.value,
        show_tick=RATES.tick,
        show_x=RATES.tick,
        series=[Series("If calibrated", diagonal, "dashed", "ink"), observed],
        x_label="Predicted probability" + ("" if is_of_one else " of the likeliest class"),
        y_label=share if is_of_one else "Share in which that class is right",
        caption=whiskers,
    )


def _point(band: PredictionBand, origin: float) -> Point:
    value, low, high = (one - origin for _, one in band.observed)
    return Point(band.predicted, value, low, high, counted(band.n, "row"))


def _residual_plot(bands: tuple[PredictionBand, ...], caption: str) -> XYPlot:
    spread = [Point(band.predicted, None, *band.spread) for band in bands if band.spread]
    zero = [Point(band.predicted, 0.0) for band in (bands[0], bands[-1])]
    return XYPlot(
        title="Residuals by prediction",
        show=AMOUNTS.value,
        show_tick=AMOUNTS.tick,
        series=[
            Series("The middle 80% of rows", spread, "band", "second"),
            Series("", zero, "dashed", "ink"),
            Series("Mean", [_point(band, band.predicted) for band in bands]),
        ],
        x_label="Prediction",
        y_label="Label minus prediction",
        caption=f"Above 0, the model predicts too little. {caption}",
    )


def threshold_plot(curve: CostByThreshold) -> XYPlot:
    is_plain = curve.false_positive == curve.false_negative == 1 and curve.cheapest is None
    units, costs = (
        RATES if is_plain else AMOUNTS,
        dict(zip(curve.thresholds, curve.costs, strict=True)),
    )
    series = [Series("", [Point(*item) for item in costs.items()], "line", "second")]
    if curve.cheapest and (best := curve.cheapest.threshold) is not None:
        series.append(Series("Cheapest on half of the rows", [Point(best, costs[best])]))
    caption = (
        "False positives and false negatives count equally here. Use the costs option to price "
        "them and find the cheapest threshold."
        if is_plain
        else f"A false positive costs {plain_number(curve.false_positive, 10)}, and a false "
        f"negative costs {plain_number(curve.false_negative, 10)}."
    )
    return XYPlot(
        title=f"{'Error rate' if is_plain else 'Cost'} by threshold",
        show=units.value,
        show_tick=units.tick,
        series=series,
        x_label="Threshold",
        y_label="Error rate" if is_plain else "Cost per row",
        marker=None if curve.current is None else Marker(curve.current, "Current threshold"),
        y_reach=[0],
        caption=caption,
    )
