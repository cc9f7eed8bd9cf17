<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the peers. Each profile is one class path; java.py compiles against it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>stele</groupId>
  <artifactId>peers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>cassandra-server</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.cassandra</groupId>
          <artifactId>cassandra-all</artifactId>
          <version>5.0.9</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>cassandra</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.cassandra</groupId>
          <artifactId>java-driver-core</artifactId>
          <version>4.19.4</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>hbase</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hbase</groupId>
          <artifactId>hbase-server</artifactId>
          <version>2.6.4-hadoop3</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
