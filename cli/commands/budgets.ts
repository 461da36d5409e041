import { Command } from "commander";

export const budgetsCommand: Command = new Command("budgets");
