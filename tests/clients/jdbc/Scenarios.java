import java.math.BigDecimal;
import java.sql.*;

/** Takes a URL, a user and the names of scenarios, and prints what pgjdbc tells it in each. */
public class Scenarios {
    static final String REWRITTEN = "SELECT dept, count(*) FROM hr.staff GROUP BY 1 ORDER BY 1";
    static final String REFUSED = "SELECT salary FROM hr.staff";
    static String url, user;

    interface Attempt {
        void run() throws SQLException;
    }

    public static void main(String[] arguments) throws Exception {
        url = arguments[0];
        user = arguments[1];
        for (int i = 2; i < arguments.length; i++) {
            System.out.println("== " + arguments[i]);
            try {
                Scenarios.class.getDeclaredMethod(arguments[i]).invoke(null);
            } catch (java.lang.reflect.InvocationTargetException error) {
                System.out.println("failed: " + error.getCause());
            }
        }
    }

    static void browsing() throws SQLException {
        try (Connection connection = connect("")) {
            DatabaseMetaData meta = connection.getMetaData();
            System.out.println(meta.getSQLKeywords() + meta.getMaxTableNameLength());
            print(meta.getSchemas(null, "s%"));
            print(meta.getTypeInfo());
            for (String schema : new String[] {"shop", "hr", "sales", "mart"}) {
                print(meta.getTables(null, schema, "%", null));
                print(meta.getColumns(null, schema, "%", "%"));
                print(meta.getTablePrivileges(null, schema, "%"));
            }
            print(meta.getFunctions(null, "shop", "%"));
            print(meta.getUDTs(null, "shop", "%", null));
            print(meta.getPrimaryKeys(null, "sales", "orders"));
            print(meta.getImportedKeys(null, "sales", "orders"));
            print(meta.getExportedKeys(null, "shop", "products"));
            print(meta.getIndexInfo(null, "sales", "orders", false, true));
            print(meta.getBestRowIdentifier(null, "sales", "orders", 0, true));
            print(meta.getColumnPrivileges(null, "hr", "staff", "%"));
            describe(connection.prepareStatement(REFUSED).getMetaData());
        }
    }

    static void ordinary() throws SQLException {
        try (Connection connection = connect("currentSchema=shop,public")) {
            ResultSet rows = connection.createStatement().executeQuery("SELECT * FROM products ORDER BY id");
            ResultSetMetaData meta = rows.getMetaData();
            System.out.println(meta.getTableName(1) + " " + meta.isAutoIncrement(1) + " " + meta.isNullable(2));
            describe(meta);
            print(rows);
        }
    }

    /** From the fifth run, the driver uses a named statement and binary values. */
    static void parameters() throws SQLException {
        for (String options : new String[] {"", "prepareThreshold=-1", "preferQueryMode=simple"}) {
            try (Connection connection = connect(options)) {
                PreparedStatement query = connection.prepareStatement(
                        "SELECT * FROM sales.orders WHERE status = ? AND amount > ? AND placed_at < ? ORDER BY id LIMIT ?");
                for (int run = 1; run <= 7; run++) {
                    query.setString(1, "paid");
                    query.setBigDecimal(2, BigDecimal.valueOf(run * 10));
                    query.setTimestamp(3, Timestamp.valueOf("2024-06-01 00:00:00"));
                    query.setInt(4, run);
                    print(query.executeQuery());
                }
                describe(query.getMetaData());
            }
        }
    }

    static void fetchSize() throws SQLException {
        try (Connection connection = connect("defaultRowFetchSize=7&readOnly=true")) {
            connection.setAutoCommit(false);
            ResultSet outer = connection.createStatement().executeQuery("SELECT id FROM hr.staff ORDER BY id");
            PreparedStatement inner = connection.prepareStatement("SELECT name FROM hr.staff WHERE id = ?");
            while (outer.next()) {
                inner.setInt(1, outer.getInt(1));
                print(inner.executeQuery());
            }
        }
    }

    static void batches() throws SQLException {
        for (String options : new String[] {"", "reWriteBatchedInserts=true"}) {
            try (Connection connection = connect(options)) {
                connection.setAutoCommit(false);
                connection.createStatement().execute("CREATE TEMP TABLE picked (id int)");
                PreparedStatement insert = connection.prepareStatement("INSERT INTO picked VALUES (?)");
                for (int id = 0; id < 300; id++) {
                    insert.setInt(1, id * 7);
                    insert.addBatch();
                }
                insert.executeBatch();
                print(connection.createStatement().executeQuery("SELECT name FROM hr.staff JOIN picked USING (id) ORDER BY id"));
            }
        }
    }

    static void refusals() throws SQLException {
        for (String autosave : new String[] {"never", "conservative", "always", "always&cleanupSavepoints=true"}) {
            try (Connection connection = connect("autosave=" + autosave)) {
                connection.setAutoCommit(false);
                Statement statement = connection.createStatement();
                statement.execute("CREATE TEMP TABLE kept (id int)");
                statement.execute("INSERT INTO kept VALUES (1)");
                PreparedStatement refused = connection.prepareStatement(REFUSED);
                for (int run = 0; run < 7; run++) attempt(refused::executeQuery);
                statement.addBatch("INSERT INTO kept VALUES (2)");
                statement.addBatch("INSERT INTO kept SELECT id FROM hr.staff");
                attempt(statement::executeBatch);
                attempt(() -> print(statement.executeQuery("TABLE kept")));
            }
        }
    }

    static void notice() throws SQLException {
        try (Connection connection = connect("autosave=always")) {
            connection.setAutoCommit(false);
            Statement statement = connection.createStatement();
            attempt(() -> statement.executeQuery(REFUSED));
            print(statement.executeQuery(REWRITTEN));
            System.out.println(statement.getWarnings().getMessage());
        }
    }

    static void updatable() throws SQLException {
        try (Connection connection = connect("")) {
            ResultSet row = connection
                    .createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)
                    .executeQuery("SELECT id, name FROM hr.staff WHERE id = 1");
            row.next();
            System.out.println(row.getString(2) + " of table '" + row.getMetaData().getTableName(2) + "'");
            attempt(() -> {
                row.updateString(2, "changed");
                row.updateRow();
            });
        }
    }

    static Connection connect(String options) throws SQLException {
        return DriverManager.getConnection(url + "?" + options, user, user);
    }

    static void attempt(Attempt attempt) {
        try {
            attempt.run();
        } catch (SQLException error) {
            System.out.println("error " + error.getSQLState());
        }
    }

    static void describe(ResultSetMetaData meta) throws SQLException {
        for (int i = 1; i <= meta.getColumnCount(); i++) {
            System.out.printf("%s %s(%d,%d)%n", meta.getColumnLabel(i), meta.getColumnClassName(i), meta.getPrecision(i), meta.getScale(i));
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) System.out.print(rows.getString(i) + "|");
            System.out.println();
        }
    }
}
