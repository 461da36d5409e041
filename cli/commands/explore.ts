import { Command } from "commander";

export const exploreCommand: Command = new Command("explore");
