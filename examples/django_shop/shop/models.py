"""What no rule depends on. An order's state and total, and a product's stock, are the journal's."""

from django.db import models


class Product(models.Model):
    sku = models.SlugField("SKU", primary_key=True)
    name = models.CharField(max_length=100)
    price = models.DecimalField(max_digits=8, decimal_places=2)

    def __str__(self) -> str:
        return f"{self.name} ({self.price})"


class Order(models.Model):
    product = models.ForeignKey(Product, models.PROTECT)
    address = models.CharField(max_length=200)

    def __str__(self) -> str:
        return f"Order {self.pk}"
