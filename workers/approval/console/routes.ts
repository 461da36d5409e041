import { Hono } from "hono";
import { assetRoutes } from "./assets.ts";

/** Every page of the console. Each route asks for the sign-in that it needs. */
export const consoleRoutes = new Hono().route("/", assetRoutes);
