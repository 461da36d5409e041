import { Command } from "commander";

export const activityCommand: Command = new Command("activity");
