"""The published methods that `auto` is compared with. scikit-learn is imported only when one of them runs."""
