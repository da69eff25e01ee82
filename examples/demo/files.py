"""What four call centres send, each saved the way its own system saves it, and one export that was cut short."""

CALLS = {
    "calls/lisbon.csv": (
        "utf-8",
        "call_id,started,topic,minutes\n"
        "0041,2026-03-02 09:15:00,Alteração da morada de faturação,4.50\n"
        '0042,2026-03-02 09:31:00,"Devolução, artigo danificado 📦",12.25\n',
    ),
    "calls/lyon.csv": (
        "cp1252",
        "call_id,started,topic,minutes\r\n"
        "0107,2026-03-02 10:02:00,Remboursement de 20 € demandé après l’échéance,7.00\r\n"
        "0108,2026-03-02 10:20:00,Problème de connexion à l’espace privé – réglé,3.75\r\n",
    ),
    "calls/kraków.csv": (
        "utf-16",
        "call_id\tstarted\ttopic\tminutes\r\n"
        "0230\t2026-03-02 11:05:00\tZgubiona przesyłka\t9.10\r\n"
        "0231\t2026-03-02 11:48:00\tZmiana hasła i błąd logowania\t2.40\r\n",
    ),
    "calls/osaka.csv": (
        "shift_jis",
        "call_id,started,topic,minutes\r\n"
        "0355,2026-03-02 14:10:00,配送状況についてのお問い合わせ,5.20\r\n"
        "0356,2026-03-02 14:26:00,請求書の再発行をお願いします,6.80\r\n",
    ),
    "calls/leeds.csv": (
        "utf-8",
        "call_id,started,topic,minutes\n"
        "0412,2026-03-02 15:00:00,Change of delivery slot,3.10\n"
        '0413,2026-03-02 15:12:00,"Asked about the refu',
    ),
}
LOST_CALLS = b"call_id,started,topic,minutes\n0520,2026-03-02 16:40:00,Meter reading,1.90\n"
SHIFTS = b"team,agents\nearly,12\nlate,9\n"
TIMESHEETS = b"team,hours\nearly,7.50\nearly,8.00\nlate,6.25\n"
INVOICES = b"invoice,amount\nA-1001,120.00\n"
