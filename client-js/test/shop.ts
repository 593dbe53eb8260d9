import { tool } from "ai";
import { z } from "zod";

export const instructions = "You help a shop's customers.";

export const tools = {
  list_coupons: tool({ inputSchema: z.object({}), execute: () => ["cpn_spring"] }),
  apply_coupon: tool({
    inputSchema: z.object({ order_id: z.string(), coupon_id: z.string() }),
    execute: ({ order_id, coupon_id }) => {
      if (order_id === "torn") throw new Error("ledger is torn");
      if (coupon_id === "cpn_spring") return "applied";
      if (order_id === "polite") return "Sorry, that coupon is not valid for this store.";
      throw new Error("coupon is not valid for this store");
    },
  }),
};
