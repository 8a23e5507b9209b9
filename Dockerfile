# The controller. It starts sandboxes on the engine that it is given, and runs no project's code itself.
# PARENT is any Debian 12 image with Python 3.11 or newer and pip.
ARG PARENT=python:3.12-slim-bookworm
FROM $PARENT AS build
# For a mirror. Behind a proxy that inspects TLS, put ca-bundle.pem beside this file. Neither reaches the final image.
ARG PIP_INDEX_URL
WORKDIR /source
COPY . .
RUN if [ -f ca-bundle.pem ]; then export PIP_CERT=/source/ca-bundle.pem; fi \
    && python3 -m pip install --no-cache-dir --target /opt/fumehood --constraint requirements-dev.txt '.[kubernetes]'

FROM $PARENT
COPY --from=build /opt/fumehood /opt/fumehood
RUN install -d --owner 1000 --group 1000 --mode 0700 /data
ENV PATH=/opt/fumehood/bin:$PATH PYTHONPATH=/opt/fumehood FUMEHOOD_HOME=/data
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 7807
ENTRYPOINT ["fumehood"]
CMD ["serve", "--host", "0.0.0.0", "--log-json"]
