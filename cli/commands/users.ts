import { Command } from "commander";

export const usersCommand: Command = new Command("users");
