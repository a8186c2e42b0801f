# The GPU worker. This image has not been built or run: see the table in docs/guides/hosting.md.
# Keep the tag at the version that the vllm extra pins, so that pip leaves the image's own build in place.
FROM vllm/vllm-openai:v0.35.0

COPY . /opt/prefboard
# Without the worker extra, whose torch and transformers differ from those that vLLM needs.
RUN python3 -m pip install --no-cache-dir '/opt/prefboard[vllm]'

ENV PREFBOARD_DEVICE=cuda PREFBOARD_LOG_FORMAT=json
WORKDIR /data
ENTRYPOINT ["python3", "-m", "prefboard"]
CMD ["worker"]
