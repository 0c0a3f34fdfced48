from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from inner_os.django.admin import MachineAdminMixin
from shop.models import Order, Product


@admin.register(Order)
class OrderAdmin(MachineAdminMixin, admin.ModelAdmin):
    machine = "order"
    list_display = ("__str__", "product", "address", "machine_state")
    readonly_fields = ("product",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """The shop's page places orders, since it works out the total."""
        return False


@admin.register(Product)
class ProductAdmin(MachineAdminMixin, admin.ModelAdmin):
    machine = "stock"
    list_display = ("sku", "name", "price")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """The SKU names the stock."""
        return ["sku"] if obj else []

    def has_command_permission(self, request: HttpRequest, obj: Any, trigger: str) -> bool:
        """Only an order reserves."""
        return trigger != "reserve" and super().has_command_permission(request, obj, trigger)
