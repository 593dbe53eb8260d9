"""The places in which a password or a phone number stands, and their harmless look-alikes.

In each template, § marks what must go. Everything else must stay.
"""

import json
import re
import shlex

import pytest

from memories.rules.redaction import redact, redact_json
from memories.rules.redaction.steps import redact_step
from memories.transcript import ToolCall

STRONG = "Vt7" + "sample" + "Qm42x"
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 15
HEX = "0a1b2c3d4e5f6789" * 10

# These take any password, even one that is an ordinary word.
COMMANDS = [
    "mysql -u root -p§ shop",
    "/usr/local/bin/mysqldump -h db -P 3306 -uroot -p§ --all-databases",
    "docker exec -it mysql mysql -uroot -p§ -e 'select 1'",
    "mariadb-admin -u root -p§ ping",
    "mysql --user=app --password=§ shop",
    "sshpass -p § ssh -p 22 deploy@build",
    "sshpass -p§ scp -P 22 a b",
    "docker login -u ci -p § registry.example.com",
    "podman login registry.example.com --username ci --password § --tls-verify",
    "helm registry login -u ci -p § registry.example.com",
    "az login --service-principal -u app -p § --tenant contoso",
    "oc login -u developer -p §",
    "curl -sS -X POST -H 'Accept: text/plain' -u ada:§ localhost/api",
    "curl -su ada:§ localhost",
    "curl localhost --user ada:§",
    "curl --proxy-user ada:§ localhost",
    "http -a ada:§ localhost/api",
    "wget --user ada --http-password § localhost/file",
    "redis-cli -h cache -p 6379 -a § ping",
    "redis-cli -n 2 AUTH §",
    "redis-server --port 6380 --requirepass § --appendonly yes",
    "mongosh -u mongo -p § --authenticationDatabase admin",
    "sqlcmd -S localhost -U sa -P § -Q 'select 1'",
    "sqlplus scott/§@orcl",
    "cqlsh -u cassandra -p § node1",
    "influx -username ada -password § -database metrics",
    "ldapsearch -x -D cn=admin -w § -b dc=example",
    "mosquitto_pub -p 1883 -u ada -P § -t news",
    "rabbitmqctl add_user ada §",
    "htpasswd -bc /etc/nginx/htpasswd ada §",
    "htpasswd -nbB ada §",
    "smbclient //files/share -U ada%§",
    "lftp -u ada,§ files",
    "zip -r -P § out.zip docs",
    "7z x -p§ archive.7z",
    "openssl pkcs12 -in a.p12 -passin pass:§ -nodes",
    "openssl passwd -6 §",
    "keytool -list -keystore a.jks -storepass § -v",
    "gpg --batch --passphrase § -d notes.gpg",
    "ssh-keygen -t ed25519 -N § -f id",
    "ipmitool -H bmc -U admin -P § power status",
    "nmcli dev wifi connect home password §",
    "net user ada § /add",
    "xfreerdp /u:ada /p:§ /v:desk",
    "twine upload -u ada -p § dist",
    "some-tool --db-password § migrate",
]
SHELL = [
    "mysql -u root -p'§' shop",
    'mysql -u root -p"§" shop',
    "mysql -u root \\\n  -p§ \\\n  shop",
    "cd app && mysql -uroot -p§<dump.sql; echo done",
    "docker exec mysql sh -c 'mysql -uroot -p§'",
    'ssh db "mysql -uroot -p§"',
    "mysql -u <user> -p§",
    "mysqladmin -u root password '§'",
    "sshpass -p '§' rsync -a a b",
    "curl -u 'ada:§' localhost",
    "curl -u ada:'§' localhost",
    "echo § | sudo -S apt-get update",
    "echo '§' | docker login -u ci --password-stdin",
    "printf '%s\\n' \"§\" | sudo -k -S id",
    "echo 'root:§' | chpasswd",
    "docker login -u ci --password-stdin <<< §",
    "SSHPASS=§ sshpass -e ssh -p 22 build",
    "PGPASSWORD=§ psql -p 5432",
    "ConvertTo-SecureString '§' -AsPlainText -Force",
    "Run `mysql -uroot -p§`, then `mkdir -pv logs`.",
    "If it fails, run `mysql` with `-h` and `-p§`.",
    "执行mysql -uroot -p§登录",
    "subprocess.run(['mysql', '-u', 'root', '-p§'])",
    '{"command": "redis-cli", "args": ["-p", 6379, "-a", "§"]}',
    "command:\n  - redis-cli\n  - -a\n  - §\n  - ping",
    "args:\n  - --password\n  - §\n",
]
SQL = [
    "CREATE USER app WITH PASSWORD '§';",
    "alter role app with encrypted password '§' valid until 'infinity'",
    "create role app login password '§'",
    "ALTER USER postgres PASSWORD '§';",
    "CREATE USER 'app'@'%' IDENTIFIED BY '§';",
    "ALTER USER 'root'@'localhost'\n  IDENTIFIED WITH mysql_native_password BY '§';",
    'GRANT ALL ON shop.* TO app IDENTIFIED BY "§";',
    "CREATE USER scott IDENTIFIED BY §;",
    "CREATE LOGIN app WITH PASSWORD = N'§';",
    "SET PASSWORD FOR 'app'@'localhost' = PASSWORD('§');",
    "UPDATE users SET password = crypt('§', gen_salt('bf')) WHERE id = 7",
    "psql -c 'ALTER USER app PASSWORD '\\''§'\\'';'",
    "INSERT INTO users (id, name, password, made) "
    "VALUES (1, 'O''Neil, A', '§', now()), (2, 'b', md5('§'), 0);",
]
MARKUP = [
    "<server><username>ci</username><password>§</password></server>",
    '<wsse:Password Type="PasswordText">§</wsse:Password>',
    "<db.password>\n  §\n</db.password>",
    "<ApiKey><![CDATA[§]]></ApiKey>",
    '<add key="ClearTextPassword" value="§" />',
    '<property name="hibernate.connection.password">§</property>',
    '<input type="password" id="p" value="§">',
    '<add value="§" key="Password"/>',
    "<name>fs.s3a.secret.key</name>\n<value>§</value>",
    "<key>Password</key>\n\t<string>§</string>",
    '<user username="tomcat" password="§" roles="admin"/>',
    "env:\n- name: DB_PASSWORD\n  value: §\n- name: DB_HOST\n  value: db",
    '- name: "API_KEY"\r\n  value: "§"',
    "- value: §\n  name: DB_PASSWORD",
    "- {name: DB_PASSWORD, value: §}",
    '[{"name": "DB_PASSWORD", "value": "§"}, {"name": "DB_HOST", "value": "db"}]',
    "ParameterKey=DBPassword,ParameterValue=§",
    "password: |\n  §\nuser: ada",
    "kind: Secret\ndata:\n  dsn: §\n  other: §\ntype: Opaque\n---\nkind: ConfigMap\ndata:\n  mode: fast",
    "define('DB_PASSWORD', '§');",
    'source.setPassword("§");',
    'requests.get(url, auth=("ada", "§"))',
    "requirepass §",
    "root:§@tcp(db:3306)/shop",
    "jdbc:oracle:thin:scott/§@db:1521/orcl",
    "db:5432:shop:app:§",
]
LABELS = [
    *("Passwort: §", "Kennwort=§", "Mot de passe : §", "Contraseña: §", "senha: §", "wachtwoord: §"),
    *("Hasło: §", "Şifre: §", "Пароль: §", "密码：§", "密碼:§，謝謝", "パスワード：§", "비밀번호: §"),
    *("كلمة المرور: §", "पासवर्ड: §", "Mật khẩu: §", '{"contraseña": "§"}', "**Password:** §"),
]
# In a sentence, only the look of a value tells it from the next word.
SENTENCES = [
    *("Mein Passwort ist § und so", "Mein Passwort für das Konto lautet §.", "Mon mot de passe est §"),
    *("mi contraseña es §, gracias", "A minha senha é §", "Мой пароль §", "пароль от базы: §", "la clave: §"),
    *("我的密码是§请保密", "密码§", "パスワードは§です", "パスワードは「§」です", "비밀번호는 §입니다"),
    *("The password for the admin account is §.", "Log in with password § please", "password is `§`"),
    *("Set the password to § now", "user: ada pass: §", "machine files login ada password §"),
    *("psexec -u ada -p § cmd", "tool -p '§' -u ada", "Your password is:\n§", "password:\n  §\nuser: ada"),
    *("password: &pw §", "Passwort (neu): §", "REDISCLI_AUTH=§", "&lt;password&gt;§&lt;/password&gt;"),
    *("| password | § |", "mysql -u root -p § shop", "next=%2Flogin%3Fpassword%3D§"),
]
KEYED = [
    "https://files.example.com/a.pdf?sv=2024-05-04&sig=§&se=2030",
    "https://b.example.com/a?X-Amz-Expires=60&X-Amz-Signature=§",
    "https://b.example.com/a?Expires=1&amp;Signature=§&amp;Key-Pair-Id=K2",
    "https://b.example.com/a?x=1\\u0026X-Goog-Signature=§",
    "https://maps.example.com/geocode?address=x&key=§",
    "https://§@git.example.com/team/app.git",
    *("DATADOG_KEY=§", "X-Functions-Key: §", '{"auth": "§"}', "secret_key_base: §", "client-key-data: §"),
    *("aws configure set aws_secret_access_key §", "Cookie: theme=dark; sid=§", "Authorization: ApiKey §"),
]
PLACES = [
    *((template, secret) for template in COMMANDS + SHELL + SQL + MARKUP for secret in ("swordfish", STRONG)),
    *((template, STRONG) for template in LABELS + SENTENCES),
    *((template, RANDOM[:40]) for template in KEYED),
    ("mysql -uroot -p§ shop", "P@ss&w0rd!#"),
    ("mysql -uroot -p§ shop", "1234"),
    ("sshpass -p '§' ssh build", "two words; $more"),
    ("CREATE USER app PASSWORD '§'", "it''s long"),
    ("https://files.example.com/a?sig=§", "ab%2Bcd12%2Fef%3D"),
    ("Passwort: §", "geheim"),
    ("密码：§", "123456"),
    ("GET /find?email=§&page=2", "jo.ann%2Bbills%40example.com"),
    ("GET /in?next=%2Ffind%3Femail%3D§", "jo%2540example.com"),
]
GROUPED_PHONES = [
    *("020 7946 0958", "07911 123456", "030 12345678", "0171 2345678", "06 12 34 56 78", "01.42.68.53.00"),
    *("612 34 56 78", "(11) 91234-5678", "138 0013 8000", "138-0013-8000", "090-1234-5678", "03-1234-5678"),
    *("010-1234-5678", "8 (912) 345-67-89", "0412 345 678", "(02) 9876 5432", "098765 43210", "555-123-4567"),
    *("0532 123 45 67", "1-800-555-0199", "+49 30 123456", "+86 138 0013 8000", "+33 6 12 34 56 78"),
]
PLACES += [("Write or try § after 5", number) for number in GROUPED_PHONES]
PLACES += [
    ("电话§请回电", "13912345678"),
    ("收件人张三 §", "13912345678"),
    ("電話番号は§です", "09012345678"),
    ("§是我的", "13912345678"),
    ("Cell: §", "4155550132"),
    ("From abroad, § works", "0049 30 1234567"),
    ("/find?phone=§&a=1", "%2B14155550132"),
    ("연락처: §", "01012345678"),
    ("Please call me back on § tonight", "07911123456"),
    ("You can reach me at §.", "4155550132"),
    ("my mobile is §", "98765 43210"),
    ("Telefon: §", "030/1234567"),
    ("Rufen Sie mich unter § an", "01712345678"),
    ("Mi teléfono es §", "612 345 678"),
    ("Мой телефон §", "89123456789"),
    ("<phone>§</phone>", "4155550132"),
    ('{"homePhone": "§"}', "4155550132"),
    ("Try § 24 hours a day", "(415) 555-0132"),
    ("; ".join(["§; 612 345 678"] * 10), "020 7946 0958"),
    ("mysql -p§ Shop2024db", "swordfish"),
    ("1 § 2", "415-555-0132"),
]


def marked(text):
    return re.sub(r"\[REDACTED:\w+\]", "§", text)


def missed(cases):
    """One test takes a whole table, which keeps the suite quick. A failure lists every miss."""
    return [(expected, got) for expected, got in cases if got != expected]


def test_only_the_secret_goes_from_its_place():
    assert missed((place, marked(redact(place.replace("§", secret)))) for place, secret in PLACES) == []


def test_so_it_does_inside_json_text_which_stays_valid():
    def through_json(text):
        sent = json.dumps({"text": text, "cwd": "/srv"}, ensure_ascii=False)
        return marked(json.loads(redact(sent))["text"])

    cases = [(place, secret) for place, secret in PLACES if "\\u" not in place]
    assert missed((place, through_json(place.replace("§", secret))) for place, secret in cases) == []


def test_a_label_is_known_where_json_has_escaped_it():
    places = [place for place in LABELS if not place.isascii()]
    sent = ((place, json.dumps(place.replace("§", STRONG))) for place in places)
    assert missed((place, marked(json.loads(redact(text)))) for place, text in sent) == []


@pytest.mark.parametrize(
    "arguments",
    [
        lambda words: {"command": shlex.join(words)},
        lambda words: {"command": words},
        lambda words: {"command": ["bash", "-lc", shlex.join(words)]},
        lambda words: {"command": words[0], "args": words[1:]},
        lambda words: {"input": json.dumps(words)},
        lambda words: {"input": json.dumps({"command": words[0], "args": words[1:]}, indent=2)},
    ],
)
def test_a_tool_call_loses_the_password_however_it_gives_the_command(arguments):
    def redacted(command):
        call = ToolCall(name="shell", arguments=arguments(shlex.split(command.replace("§", "swordfish"))))
        return re.sub(r"\[REDACTED:\w+\]", "gone", json.dumps(redact_step(call, redact, ()).arguments))

    expected = [json.dumps(arguments(shlex.split(command.replace("§", "gone")))) for command in COMMANDS]
    assert missed(zip(expected, map(redacted, COMMANDS), strict=True)) == []


@pytest.mark.parametrize(
    "value",
    [
        {"env": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "DB_HOST", "value": "db"}]},
        {"ParameterValue": "§", "ParameterKey": "MasterPassword"},
        {"selector": "input[name='password']", "text": "§"},
        {"element": "Password field", "ref": "e7", "text": "§"},
        {"kind": "Secret", "metadata": {"name": "db"}, "data": {"dsn": "§"}},
        {"Passwort": "§", "密码": "§", "Benutzer": "ada"},
    ],
)
def test_one_member_of_an_object_can_say_that_another_is_secret(value):
    sent = json.loads(json.dumps(value, ensure_ascii=False).replace("§", "swordfish"))
    assert json.loads(marked(json.dumps(redact_json(sent)))) == value


KEYS = [
    *(
        prefix + RANDOM[:20]
        for prefix in ("glft-", "glsoat-", "GR13" + "48941", "LT" + "AI", "sk_" + "prod_")
    ),
    *(prefix + RANDOM[:43] for prefix in ("dp." + "pt.", "sha256~", "pscale_" + "pw_", "duffel_" + "test_")),
    *(prefix + RANDOM[:110] for prefix in ("AK" + "Cp", "fm2_", "ops_" + "eyJ", "hvb.", "glc_", "EA" + "AM")),
    *(prefix + HEX[:40] for prefix in ("pul-", "shp" + "pa_", "shippo_" + "live_", "sgp_", "squ_")),
    "S" + "K" + HEX[:32],
    HEX[:32] + "-us" + "14",
    "PM" + f"AK-{HEX[:24]}-{HEX[:34]}",
    "pat" + f"{RANDOM[:14]}.{HEX[:64]}",
    "dt0" + f"c01.{RANDOM[:24]}.{RANDOM[:64]}",
    RANDOM[:14] + ".atlas" + "v1." + RANDOM[:67],
    "abc8" + "Q~" + RANDOM[:34],
    "123456789" + ":A" + RANDOM[:34],
    "A3" + "-ABC123-DEF456-GH789-JK012-LM345-NP678",
    "$2b" + "$12$" + RANDOM[:53],
]


def test_a_key_goes_whole_by_its_shape_alone():
    assert missed((f"Use § for {key[:4]}", marked(redact(f"Use {key} for {key[:4]}"))) for key in KEYS) == []


HARMLESS = r"""
mkdir -p build/out && cp -p a b && ssh -p 22 build && scp -P 2222 a b
docker run -p 80:80 -p8443:443 nginx
docker run --name mysql -p3306:3306 -d mysql
docker run --name mongo -p 27017:27017 mongo
docker compose -p shop up; docker login -u ci --password-stdin registry.example.com
psql -p 5432 -U app --no-password shop
redis-cli -p 6379 ping; netstat -plnt | grep mysql
mysql -u root -p shop2024 && mysql -P 3306 -p
mysql -u root -p < dump.sql
mysql -u root -p$MYSQL_PWD; mysql -p"$DB_PASS2"; mysql -p${PW}; mysql -p$(cat pw); mysql -p<password>
docker login -u ci -p ${{ secrets.REGISTRY }} && sshpass -p "{{ vault_pw }}" ssh h; sqlcmd -P %SA_PASS%
sshpass -e ssh -p 22 build; sshpass -f pw.txt ssh -p 2222 build
find /var/lib/mysql -perm 644 -print; find . -name mysql -print0
sudo -u mysql mkdir -pv /run/mysqld
{"command": "mysql -u root -p", "cwd": "/srv"}
["mkdir", "-p", "logs"] ["username", "password", "email"] ["--password", "--user"]
curl -u "$USER:$TOKEN" localhost; curl -u ada localhost; sort -u a:b
unzip -p a.zip notes.txt; zip -r out.zip docs; htpasswd -c .htpasswd ada
openssl passwd -in list.txt; ssh-keygen -N "" -f id
echo "$PASS" | sudo -S id; echo hello | sudo tee out.txt
ERROR 1045 (28000): Access denied for user 'root'@'localhost' (using password: NO)
Use the --password option, or pass --password to the client.
  --password PASSWORD   The password to use
  --password            Prompt for a password
psql -U app -p 54321000 && docker run -u root -p 127.0.0.1:80:80 app; call get_item with 4155550132
FATAL: password authentication failed for user "app"
CREATE TABLE users (id int, password varchar(64)); SELECT password FROM users
ALTER USER app WITH PASSWORD NULL; CREATE USER app PASSWORD '${PW}'; ALTER USER a PASSWORD %s
Each user is identified by "id". The rows are identified by name.
INSERT INTO users (name, password) VALUES (?, ?), (:name, :password)
<password></password> <password>${env.PW}</password> <label for="password">Password</label>
<string name="password">Password</string> <input type="password" name="password">
{"name": "password", "type": "string"} {"key": "PROJ-1234"} {"name": "token", "value": "word"}
--- PASS: TestLogin2FA (0.00s)
Passwort: bitte erneut eingeben. Mot de passe : incorrect ou expiré. Пароль: неверный. 密码：错误
We reset the password for user JaneDoe2024, hashed with PBKDF2WithHmacSHA256.
IDEMPOTENCY_KEY=0a1b2c3d4e5f67890a1b2c3d SORT_KEY=created_at object_key=0a1b2c3d4e5f67890a1b2c3d
/search?key=name&code=404&sig=1&signature=required /files?key=0a1b2c3d4e5f67890a1b.png
width: 100%40px; a%40b; https://example.com/%40scope/pkg
Order 4155550132, item 13912345678, total 1 234 567.89 or 612 345 678 or 12.345.678
订单号13912345678，金额1234567890元
Call me about order 4155550132. The phone costs $1,299.00. Call me on 2025-03-14 10:30.
ISBN 978-3-16-148410-0, ZIP 94107-1234, lines 10234-10987, 01.02.2025 10:30, 03-14-2025
-rw-r--r-- 1 1000 1000 20480 Mar 14 09:26 a; 98765 43210; 10 20 30 40 50; 0.12 0.34 0.56
""".strip().splitlines()


def test_look_alikes_stay():
    texts = [
        *HARMLESS,
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password",
    ]
    assert missed((text, redact(text)) for text in texts) == []
    assert missed((text, json.loads(redact(json.dumps(text)))) for text in texts if text.isascii()) == []


def test_harmless_lists_and_pairs_stay():
    value = {
        "argv": ["docker", "run", "-p", "80:80", "--name", "mysql", "-p3306:3306", 7, None],
        "tags": ["mysql", "password", "curl", "zip"],
        "env": [{"name": "DB_PASSWORD", "value": "$DB_PASSWORD"}, {"name": "PORT", "value": 5432}],
    }
    assert redact_json(value) == value


def test_a_named_field_goes_from_a_call_too():
    assert redact("User(address='1 Elm St', ip_address='x')", fields=["address"]) == (
        "User(address='[REDACTED:field]', ip_address='x')"
    )
