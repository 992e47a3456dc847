"""Serve the model that pipeline.py saved. It needs NumPy and robustelm, and nothing else.

Usage: python examples/serve.py [model file]
"""

import sys

import robustelm as relm

model = relm.load(sys.argv[1] if len(sys.argv) > 1 else "rent.relm")

row = {"district": "harbour", "area": 70, "age": 30}
low, high = model.predict_interval(row)
print(f"Rent {model.predict(row)[0]:.0f}, and with 90 % from {low[0]:.0f} to {high[0]:.0f}")
for asked in (1_020, 10_200):
    doubt = model.outlier_probability(row, [asked])[0]
    print(f"A rent of {asked} is wrong with probability {doubt:.2f}")
