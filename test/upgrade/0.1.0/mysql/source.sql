SET foreign_key_checks = 0;
CREATE TABLE `ambit_receipts` (
  `proposal_id` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `format` smallint NOT NULL,
  `tenant` text COLLATE utf8mb4_bin NOT NULL,
  `capability` text COLLATE utf8mb4_bin NOT NULL,
  `digest` varchar(80) COLLATE utf8mb4_bin NOT NULL,
  `rows_affected` int NOT NULL,
  `row_versions` json NOT NULL,
  `applied_at` datetime(6) NOT NULL,
  PRIMARY KEY (`proposal_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `ambit_receipts` VALUES ('pr_04128be158e66caedec21ed2',1,'acme','change.credit','sha256:e9fa167598c436d9f4392861a7aab4be8d3959b94567545a55fda8f78a7315a7',1,'[{\"id\": \"3\", \"amount\": \"22.00\", \"request\": \"pr_04128be158e66caedec21ed2\", \"version\": \"1\", \"tenant_id\": \"acme\"}]','2026-12-31 15:59:08.622997');
INSERT INTO `ambit_receipts` VALUES ('pr_19456f2900a8ab1943e1568f',1,'acme','change.drop_credit','sha256:d2ea5c955f10b4e8ea987246cb89f4469534c045fbac64f4ab1d7b4c3d609d0b',1,'[]','2026-12-31 15:59:09.012642');
INSERT INTO `ambit_receipts` VALUES ('pr_6691d22639a94747ba069746',1,'acme','change.fee','sha256:c1a9f94f3c9d81f44178e55d72a1c0dad9d7ea1bed5e1369144347912c1c433f',1,'[{\"id\": \"2\", \"version\": \"2\"}]','2026-12-31 15:59:08.337362');
INSERT INTO `ambit_receipts` VALUES ('pr_c28eebbfc6bd4346f6849c26',1,'acme','change.fee','sha256:0c6ccf7d153d0a894f2063f738ceb65ca97ab948f89442fe76cc23cf3a841116',1,'[{\"id\": \"8\", \"version\": \"2\"}]','2026-12-31 15:59:10.882378');
CREATE TABLE `answers` (
  `id` int NOT NULL,
  `tenant_id` varchar(20) NOT NULL,
  `person` int NOT NULL,
  `channel` varchar(9) NOT NULL,
  `answered_on` date NOT NULL,
  `score` int NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `answers` VALUES (1,'acme',100,'mail','2026-03-01',1);
INSERT INTO `answers` VALUES (2,'acme',101,'mail','2026-03-11',8);
INSERT INTO `answers` VALUES (3,'acme',102,'mail','2026-03-12',5);
INSERT INTO `answers` VALUES (4,'acme',103,'mail','2026-03-13',2);
INSERT INTO `answers` VALUES (5,'acme',104,'mail','2026-03-14',9);
INSERT INTO `answers` VALUES (6,'acme',105,'mail','2026-03-15',6);
INSERT INTO `answers` VALUES (7,'acme',106,'mail','2026-03-16',3);
INSERT INTO `answers` VALUES (8,'acme',107,'mail','2026-03-17',10);
INSERT INTO `answers` VALUES (9,'acme',108,'mail','2026-03-18',7);
INSERT INTO `answers` VALUES (10,'acme',109,'mail','2026-03-10',4);
INSERT INTO `answers` VALUES (11,'acme',110,'mail','2026-03-11',1);
INSERT INTO `answers` VALUES (12,'acme',111,'mail','2026-03-12',8);
INSERT INTO `answers` VALUES (13,'acme',112,'web','2026-03-13',5);
INSERT INTO `answers` VALUES (14,'acme',113,'web','2026-03-14',2);
INSERT INTO `answers` VALUES (15,'acme',114,'web','2026-03-15',9);
INSERT INTO `answers` VALUES (16,'acme',115,'web','2026-03-16',6);
INSERT INTO `answers` VALUES (17,'acme',116,'web','2026-03-17',3);
INSERT INTO `answers` VALUES (18,'acme',117,'web','2026-03-18',10);
INSERT INTO `answers` VALUES (19,'acme',118,'web','2026-03-10',7);
INSERT INTO `answers` VALUES (20,'acme',119,'web','2026-03-11',4);
INSERT INTO `answers` VALUES (21,'acme',120,'web','2026-03-12',1);
INSERT INTO `answers` VALUES (22,'acme',121,'web','2026-03-13',8);
INSERT INTO `answers` VALUES (23,'acme',122,'phone','2026-03-14',5);
INSERT INTO `answers` VALUES (24,'acme',123,'phone','2026-03-15',2);
CREATE TABLE `credits` (
  `id` int NOT NULL AUTO_INCREMENT,
  `tenant_id` varchar(20) NOT NULL,
  `request` varchar(40) NOT NULL,
  `amount` decimal(12,2) NOT NULL,
  `version` int NOT NULL DEFAULT '1',
  PRIMARY KEY (`id`),
  UNIQUE KEY `tenant_id` (`tenant_id`,`request`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `credits` VALUES (2,'acme','second',6.00,1);
INSERT INTO `credits` VALUES (3,'acme','pr_04128be158e66caedec21ed2',22.00,1);
CREATE TABLE `customers` (
  `id` int NOT NULL,
  `tenant_id` varchar(20) NOT NULL,
  `name` varchar(40) NOT NULL,
  `region` varchar(20) DEFAULT NULL,
  `email` varchar(40) DEFAULT NULL,
  `card` varchar(20) DEFAULT NULL,
  `updated_at` datetime(6) NOT NULL DEFAULT '2026-01-01 00:00:00.000000',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `customers` VALUES (1,'acme','alder','east','alder@example.com','card-1','2026-01-01 00:00:00.000000');
INSERT INTO `customers` VALUES (2,'acme','birch','west','birch@example.com','card-2','2026-01-01 00:00:00.000000');
INSERT INTO `customers` VALUES (3,'acme','cédar','east',NULL,NULL,'2026-01-01 00:00:00.000000');
INSERT INTO `customers` VALUES (4,'acme','dogwood',NULL,NULL,NULL,'2026-01-01 00:00:00.000000');
INSERT INTO `customers` VALUES (5,'globex','elm','east','elm@example.com','card-5','2026-01-01 00:00:00.000000');
CREATE TABLE `invoices` (
  `id` int NOT NULL,
  `tenant_id` varchar(20) NOT NULL,
  `customer_id` int DEFAULT NULL,
  `status` enum('open','paid','late') NOT NULL,
  `total` decimal(12,2) NOT NULL,
  `fee` decimal(12,2) NOT NULL,
  `issued_on` date NOT NULL,
  `paid_at` datetime(6) DEFAULT NULL,
  `version` int NOT NULL DEFAULT '1',
  PRIMARY KEY (`id`),
  KEY `customer_id` (`customer_id`),
  CONSTRAINT `invoices_ibfk_1` FOREIGN KEY (`customer_id`) REFERENCES `customers` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `invoices` VALUES (1,'acme',2,'late',47.35,5.00,'2026-02-11','2026-05-11 01:30:00.000000',1);
INSERT INTO `invoices` VALUES (2,'acme',3,'paid',84.70,21.00,'2026-03-12','2026-05-12 02:30:00.000000',2);
INSERT INTO `invoices` VALUES (3,'acme',1,'open',122.05,15.00,'2026-04-13',NULL,1);
INSERT INTO `invoices` VALUES (4,'acme',2,'open',159.40,0.00,'2026-01-14','2026-05-14 04:30:00.000000',1);
INSERT INTO `invoices` VALUES (5,'acme',3,'late',196.75,5.00,'2026-02-15','2026-05-15 05:30:00.000000',1);
INSERT INTO `invoices` VALUES (6,'acme',1,'paid',234.10,10.00,'2026-03-16',NULL,1);
INSERT INTO `invoices` VALUES (7,'acme',2,'open',271.45,15.00,'2026-04-17','2026-05-17 00:30:00.000000',1);
INSERT INTO `invoices` VALUES (8,'acme',3,'open',308.80,29.00,'2026-01-18','2026-05-18 01:30:00.000000',2);
INSERT INTO `invoices` VALUES (9,'acme',1,'late',346.15,5.00,'2026-02-19',NULL,1);
INSERT INTO `invoices` VALUES (10,'acme',2,'paid',383.50,10.00,'2026-03-20','2026-05-20 03:30:00.000000',1);
INSERT INTO `invoices` VALUES (11,'acme',3,'open',20.85,15.00,'2026-04-21','2026-05-21 04:30:00.000000',1);
INSERT INTO `invoices` VALUES (12,'acme',1,'open',58.20,0.00,'2026-01-22',NULL,1);
INSERT INTO `invoices` VALUES (13,'acme',NULL,'late',95.55,5.00,'2026-02-23','2026-05-23 06:30:00.000000',1);
INSERT INTO `invoices` VALUES (14,'acme',3,'paid',132.90,10.00,'2026-03-24','2026-05-24 00:30:00.000000',1);
INSERT INTO `invoices` VALUES (15,'globex',5,'open',170.25,15.00,'2026-04-25',NULL,1);
INSERT INTO `invoices` VALUES (16,'globex',5,'open',207.60,0.00,'2026-01-26','2026-05-26 02:30:00.000000',1);
CREATE TABLE `staff` (
  `id` int NOT NULL,
  `tenant_id` varchar(20) NOT NULL,
  `salary` int NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `staff` VALUES (1,'acme',500);
INSERT INTO `staff` VALUES (2,'acme',700);
INSERT INTO `staff` VALUES (3,'globex',900);
SET foreign_key_checks = 1;
