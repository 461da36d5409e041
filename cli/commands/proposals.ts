import { Command } from "commander";

export const proposalsCommand: Command = new Command("proposals");
