// Runs the scenarios that the arguments name, and prints what node-postgres returns in each.
import pg from "pg";
import Cursor from "pg-cursor";

const REFUSED = "SELECT salary FROM hr.staff";
const print = (value) => console.log(JSON.stringify(value));
const printResult = ({ fields, rows }) => print([fields.map((f) => [f.name, f.dataTypeID, f.dataTypeModifier]), rows]);
const printError = (error) => print([error.code, error.message]);

const scenarios = {
  async ordinary(client) {
    const columns = "SELECT * FROM information_schema.columns WHERE table_schema = ANY($1) ORDER BY 2, 3, 4";
    printResult(await client.query(columns, [["shop", "hr"]]));
    (await client.query("SET search_path = shop; SELECT * FROM products ORDER BY id; TABLE visits")).forEach(printResult);
  },

  async rewritten(client) {
    const text = "SELECT * FROM sales.orders WHERE id = ANY($1) AND placed_at < $2 AND size = $3 ORDER BY id";
    for (const name of [undefined, "orders", "orders"]) {
      printResult(await client.query({ name, text, values: [[1, 2, 4], new Date("2024-02-01"), "small"] }));
    }
    const cursor = client.query(new Cursor("SELECT name FROM hr.staff WHERE id > $1 ORDER BY id", [3]));
    print([await cursor.read(2), await cursor.read(3)]);
    await cursor.close();
    (await client.query("SELECT 1; SELECT max(id) FROM hr.staff; SELECT 2")).forEach(printResult);
  },

  async refused(client) {
    for (const name of [undefined, "salaries", "salaries"]) {
      await client.query({ name, text: `${REFUSED} WHERE id = $1`, values: [1] }).catch(printError);
    }
    await client.query(new Cursor(REFUSED)).read(1).catch(printError);
    printResult(await client.query("SELECT 1"));
  },

  async notice(client) {
    client.on("notice", (notice) => console.log(notice.message));
    await client.query("SELECT dept FROM hr.staff WHERE id = $1", [1]);
  },
};

for (const name of process.argv.slice(2)) {
  console.log(`== ${name}`);
  const client = new pg.Client();
  await client.connect();
  await scenarios[name](client);
  await client.end();
}
