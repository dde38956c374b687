"""Sends scripts to a server or a gateway, and records all that comes back."""

import psycopg
from psycopg import pq

PROTOCOLS = ["simple", "extended"]


class Client:
    def __init__(self, url):
        self.connection = psycopg.connect(url, autocommit=True)
        self.notices = []
        self.connection.add_notice_handler(lambda notice: self.notices.append(notice.message_primary))

    def run(self, script, protocol="simple"):
        """Each line is one message. Gives an answer for each, and leaves the connection as it was."""
        answers = [self.send(line.strip(), protocol) for line in script.split("\n")]
        self.send("ROLLBACK")
        self.send("DISCARD ALL")
        return answers

    def send(self, sql, protocol="simple"):
        """The last result as (SQLSTATE or None, rows or the error's texts, notices)."""
        wire, self.notices = self.connection.pgconn, []
        if protocol == "simple" or ";" in sql:
            wire.send_query(sql.encode())
        else:
            wire.send_query_params(sql.encode(), [])
        wire.nonblocking = 0
        wire.flush()
        state, content, copied = None, [], []
        while (result := wire.get_result()) is not None:
            if result.status == pq.ExecStatus.COPY_OUT:
                while (chunk := wire.get_copy_data(0))[0] > 0:
                    copied.append(bytes(chunk[1]))
            elif result.status == pq.ExecStatus.COPY_IN:
                wire.put_copy_end()
            elif result.status == pq.ExecStatus.FATAL_ERROR:
                state = result.error_field(pq.DiagnosticField.SQLSTATE).decode()
                content = [result.error_field(field) for field in _ERROR_TEXTS]
            else:
                columns = range(result.nfields)
                content = [[result.fname(column) for column in columns], result.command_status, *copied]
                content += [
                    [result.get_value(row, column) for column in columns] for row in range(result.ntuples)
                ]
        return state, content, self.notices


_ERROR_TEXTS = (pq.DiagnosticField.MESSAGE_PRIMARY, pq.DiagnosticField.MESSAGE_DETAIL)
