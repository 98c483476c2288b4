# fairlearn's adversarial debiasing, in examples/repair.py, needs PyTorch. Pinned: later builds are huge.
.venv/bin/pip install --quiet torch==2.13.0
