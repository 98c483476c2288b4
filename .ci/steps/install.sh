# Install as a user would, outside the checkout and with the newest dependencies, and run the demo.
# tests/test_manual.py then runs the tutorial and each command's first example in this environment.
(
  uv="$PWD/.venv/bin/uv" root="$PWD"
  "$uv" build --quiet --out-dir "$SCRATCH/dist"
  wheel=$(echo "$SCRATCH"/dist/*.whl)
  "$uv" venv --quiet --python .venv/bin/python "$SCRATCH/from-wheel"
  cd "$SCRATCH/from-wheel"
  "$uv" pip install --quiet --python bin/python "$wheel"

  # An install from Git must give the same files, so that what is shown for one holds for both.
  "$uv" pip install --quiet --python bin/python --no-deps --target "$SCRATCH/from-git" "git+file://$root"
  diff --recursive --brief "$SCRATCH/from-git/weakspot" lib/python*/site-packages/weakspot

  bin/weakspot demo | grep "hours_per_week < 35"
  test -s weakspot-demo.html
  "$uv" pip install --quiet --python bin/python "$wheel[bench]"
)
