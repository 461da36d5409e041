import { Command } from "commander";

export const loginCommand: Command = new Command("login");
