import { Command } from "commander";

export const receiptsCommand: Command = new Command("receipts");
