import { Hono } from "hono";
import type { AppEnv } from "../context.ts";
import { activityRoutes } from "./activity/routes.tsx";
import { assetRoutes } from "./assets.ts";
import { budgetRoutes } from "./budgets/routes.tsx";
import { contractRoutes } from "./contracts/routes.tsx";
import { modelRoutes } from "./model/routes.tsx";
import { keyRoutes } from "./people/key-routes.tsx";
import { peopleRoutes } from "./people/routes.tsx";
import { playgroundRoutes } from "./playground/routes.tsx";
import { linkRoutes } from "./review/link-routes.tsx";
import { reviewRoutes } from "./review/routes.tsx";

/** Every page of the console. A route asks for sign-in; the operations behind it check the rest. */
export const consoleRoutes = new Hono<AppEnv>()
  .route("/", assetRoutes)
  .route("/", reviewRoutes)
  .route("/", linkRoutes)
  .route("/", activityRoutes)
  .route("/", modelRoutes)
  .route("/", contractRoutes)
  .route("/", playgroundRoutes)
  .route("/", budgetRoutes)
  .route("/", peopleRoutes)
  .route("/", keyRoutes);
