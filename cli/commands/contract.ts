import { Command } from "commander";

export const contractCommand: Command = new Command("contract");
