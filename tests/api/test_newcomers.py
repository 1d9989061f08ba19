import re

from tests.api.calls import refusal


def test_a_file_name_with_no_at_sign(client):
    reply = client.post("/transcribe", files={"file": (None, "talk.mp3")})
    assert "put @ before it" in refusal(reply, 400)["message"]


def test_the_api_page_needs_no_other_site(client):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert addresses and all(it.startswith("/") and client.get(it).is_success for it in addresses)
