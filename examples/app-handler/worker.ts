import { neon } from "@neondatabase/serverless";
import { cancelOrder } from "./cancel-order.ts";

interface Env {
  DATABASE_URL: string;
  AMBIT_HANDLER_SECRET: string;
}

export default {
  fetch(request: Request, env: Env): Promise<Response> {
    const database = neon(env.DATABASE_URL);
    return cancelOrder(request, env.AMBIT_HANDLER_SECRET, (text, params) =>
      database.query(text, params),
    );
  },
};
