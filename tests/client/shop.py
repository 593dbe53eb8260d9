"""The tools of the shop's agent."""

INSTRUCTIONS = "You help a shop's customers."
REFUSAL, CRASH = "coupon is not valid for this store", "ledger is torn"


def tools(refuse):
    def list_coupons() -> list[str]:
        """List the ids of this store's coupons."""
        return ["cpn_spring"]

    def apply_coupon(order_id: str, coupon_id: str) -> str:
        """Apply a coupon to an order."""
        if order_id == "torn":
            raise RuntimeError(CRASH)
        if coupon_id != "cpn_spring":
            if order_id == "polite":
                return f"Sorry, that {REFUSAL}."
            raise refuse(REFUSAL)
        return "applied"

    return [list_coupons, apply_coupon]
