def cores_text(millicores: int | None) -> str:
    return "" if millicores is None else f"{millicores / 1000:.10g}"
