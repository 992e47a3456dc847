"""The default fit on raw tables, beside LightGBM and CatBoost."""
