"""The model behind --auto. model.py joins the parts, and docs/auto.md explains them."""
