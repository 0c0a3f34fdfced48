from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from inner_os import BadInput, Busy, RolledBack
from inner_os.django import journal
from shop.models import Order, Product

STATES = ["unpaid", "paid", "packed", "sent", "closed", "cancelled"]
ORDERS = {"-since": "latest change", "-data.total": "largest total"}


class OrderForm(forms.Form):
    customer = forms.CharField(max_length=50)
    address = forms.CharField(max_length=200)
    product = forms.ModelChoiceField(Product.objects.order_by("name"), empty_label=None)
    quantity = forms.IntegerField(min_value=1, max_value=1000, initial=1)
    pay_now = forms.BooleanField(required=False)


def place(customer: str, address: str, product: Product, quantity: int, pay_now: bool) -> Order:
    """The row and its events, or none of them: paying is refused if there is too little stock."""
    # Nobody signs in here, so the prefix keeps a customer from passing for one of the staff.
    actor, total = f"customer:{customer}", product.price * quantity
    # It is `atomic()`, which a refusal also rolls back.
    with journal().transaction():
        order = Order.objects.create(product=product, address=address)
        args = {"customer": customer, "sku": product.sku, "quantity": quantity, "total": total}
        journal().submit(f"order/{order.pk}", "place", args, actor=actor)
        if pay_now:
            journal().submit(f"order/{order.pk}", "pay", actor=actor)
    return order


def orders(request: HttpRequest) -> HttpResponse:
    form, status = OrderForm(request.POST or None, label_suffix=""), 200
    if form.is_valid():
        try:
            place(**form.cleaned_data)
            return redirect("orders")
        except RolledBack as error:
            form.add_error(None, error.refusal.reasons if error.refusal else str(error))
        except BadInput as error:
            form.add_error(None, str(error))
        except Busy:
            form.add_error(None, "The shop is busy. Try again.")
            status = 503
    context: dict[str, Any] = {"form": form, "states": STATES, "orders": ORDERS}
    customer = request.GET.get("customer")
    try:
        context["page"] = journal().find(
            "order",
            state=request.GET.get("state") or None,
            where="data.customer == who" if customer else None,
            params={"who": customer},
            order_by=request.GET.get("order") or "-since",
            after=request.GET.get("after"),
            limit=50,
        )
    except BadInput as error:
        context["problem"], status = str(error), 400
    return render(request, "shop/orders.html", context, status=status)
