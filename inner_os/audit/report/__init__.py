"""The audit report: figures folded from the events, and the page that shows them."""
