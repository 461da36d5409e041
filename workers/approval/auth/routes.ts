import { Hono } from "hono";
import type { AppEnv } from "../context.ts";
import { confirmRoutes } from "./pages/confirm.tsx";
import { loginRoutes } from "./pages/login.tsx";
import { setupRoutes } from "./pages/setup.tsx";
import { signInRoutes } from "./pages/sign-in.tsx";

/** The pages where a person proves who they are, or vouches for their terminal. */
export const authRoutes = new Hono<AppEnv>()
  .route("/", signInRoutes)
  .route("/", setupRoutes)
  .route("/", loginRoutes)
  .route("/", confirmRoutes);
