# Run examples/distilbert.py in an environment of its own, since transformers needs older packages
# than the pinned ones. That also shows that weakspot installs, and embeds texts, beside it.
(
  home="$SCRATCH/distilbert" root="$PWD"
  sentences=$(.venv/bin/python -c "from benchmarks.datasets.real import DATA; print(DATA.resolve())")/uci_sentiment/sentences.csv
  .venv/bin/uv venv --quiet --seed --python .venv/bin/python "$home"
  "$home/bin/pip" install --quiet torch==2.13.0
  .venv/bin/uv pip install --quiet --python "$home/bin/python" "transformers>=5" .
  cd "$home"
  awk 'NR % 10 == 1' "$sentences" >tenth.csv
  bin/python "$root/examples/distilbert.py" tenth.csv >printed.txt
  grep "The model is sensitive to" printed.txt
  test -s distilbert-audit.html
  if grep "were not searched" printed.txt; then exit 1; fi
)
