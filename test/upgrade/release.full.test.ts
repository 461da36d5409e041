import { describe } from "vitest";
import { releaseSuite } from "./release.suite.ts";

describe("what 0.1.0 stored on MySQL", () => releaseSuite("0.1.0", "mysql"));
